"""From a model's name to the model."""

import os

from honed.core.errors import InputError
from honed.core.model import Model
from honed.models.embedded import EmbeddedModel

HOSTED = ("openai", "anthropic", "ollama", "compatible")
SMALLEST_CONTEXT = 2000


def model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    thinking: bool = False,
    max_tokens: int | None = None,
    timeout: float = 120,
    retries: int = 4,
    context_tokens: int | None = None,
    native_tools: bool | None = None,
) -> Model:
    """`name` is `local`, `local:REPO_OR_PATH` or `PROVIDER:NAME`; by default, `HONED_MODEL`.

    `timeout` and `retries` apply to hosted models. Nothing is loaded until the first call.
    `context_tokens` is how much it can read; by default its own size if known, or else 32,000.
    By default, only OpenAI's and Anthropic's models call tools in their provider's own way.
    """
    if not isinstance(thinking, bool):  # The flag's "off" would count as true.
        raise InputError(f"thinking is True or False, not {thinking!r}.")
    if context_tokens is not None and context_tokens < SMALLEST_CONTEXT:
        raise InputError(
            f"A model must read at least {SMALLEST_CONTEXT:,} tokens, not {context_tokens}."
        )
    name = name or os.environ.get("HONED_MODEL") or "local"
    provider, _, rest = name.partition(":")
    if provider == "local":
        return EmbeddedModel(rest, thinking=thinking, max_tokens=max_tokens, context=context_tokens)
    if provider not in HOSTED or not rest:
        forms = ", ".join(f"{hosted}:NAME" for hosted in HOSTED)
        raise InputError(f"Unknown model {name!r}. Use local, local:REPO_OR_PATH, {forms}.")

    from honed.models.hosted import HostedModel  # Takes seconds to import.

    return HostedModel(
        provider=provider,
        model=rest,
        base_url=base_url
        or (os.environ.get("HONED_BASE_URL") if provider == "compatible" else None),
        thinking=thinking,
        max_tokens=max_tokens or (16_000 if thinking else 4096),
        timeout=timeout,
        retries=retries,
        context=context_tokens,
        native_tools=provider in ("openai", "anthropic") if native_tools is None else native_tools,
    )
