"""Models behind an HTTP API, reached through pydantic-ai."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pydantic_ai as ai
from pydantic_ai import direct, exceptions
from pydantic_ai.models import Model as Client
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from honed.core.errors import InputError, ModelError
from honed.core.model import Finish, Reply, Request
from honed.core.prompts import clip
from honed.core.usage import Usage
from honed.models.pace import Pace

KEY_VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "ollama": "OLLAMA_API_KEY",
    "compatible": "HONED_API_KEY",
}
OLLAMA_URL = "http://localhost:11434/v1"


@dataclass(kw_only=True)
class HostedModel:
    provider: str
    model: str
    base_url: str | None
    thinking: bool
    max_tokens: int
    timeout: float
    retries: int
    _pace: Pace = field(default_factory=Pace)
    _connection: tuple[asyncio.AbstractEventLoop, Client] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise InputError("The base URL must start with http:// or https://.")

    @property
    def name(self) -> str:
        return f"{self._label} thinking={self.thinking} max_tokens={self.max_tokens}"

    async def complete(self, request: Request) -> Reply:
        send = partial(
            direct.model_request,
            self._client(),
            _messages(request),
            model_settings=self._settings(),
            model_request_parameters=self._parameters(request),
        )
        started = time.monotonic()
        try:
            response = await self._pace.patiently(send, self.retries)
        except Exception as error:  # The SDKs fail in any way on a body that they don't expect.
            raise ModelError(self._explain(error)) from None
        usage = Usage(
            calls=1,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cached_tokens=response.usage.cache_read_tokens,
            cost=self._cost(response),
            seconds=time.monotonic() - started,
        )
        text = response.text or ""
        if request.choices:
            with suppress(ValueError, KeyError, TypeError):  # A server may ignore the schema.
                text = str(json.loads(text)["answer"])
        return Reply(text, usage, _finish(response))

    @property
    def _label(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def _key(self) -> str:
        return os.environ.get(KEY_VARIABLES[self.provider], "").strip()

    def _client(self) -> Client:
        """Connections belong to the event loop that opened them."""
        loop = asyncio.get_running_loop()
        if self._connection is None or self._connection[0] is not loop:
            self._connection = loop, self._connect()
        return self._connection[1]

    def _connect(self) -> Client:
        """What is missing shows only here, since a process may name a model and never call it."""
        if self.provider == "compatible" and not self.base_url:
            raise InputError(f"{self._label} needs its server's address: give --base-url.")
        if self.provider in ("openai", "anthropic") and not self._key:
            raise InputError(f"{self._label} needs a key: set {KEY_VARIABLES[self.provider]}.")
        # Never None: the SDK would then send OPENAI_API_KEY to somebody else's server.
        key = self._key or "no-key"
        if self.provider == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AnthropicProvider(api_key=key, base_url=self.base_url)
            return AnthropicModel(self.model, provider=anthropic)

        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.ollama import OllamaProvider
        from pydantic_ai.providers.openai import OpenAIProvider

        if self.provider == "ollama":
            url = (self.base_url or os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL).rstrip("/")
            ollama = OllamaProvider(url if url.endswith("/v1") else f"{url}/v1", key)
            return OllamaModel(self.model, provider=ollama)
        openai = OpenAIProvider(self.base_url, key)
        if self.provider == "openai":
            return OpenAIResponsesModel(self.model, provider=openai)
        profile = OpenAIModelProfile(
            supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False
        )
        return OpenAIChatModel(self.model, provider=openai, profile=profile)

    def _settings(self) -> ai.ModelSettings:
        settings = ai.ModelSettings(
            max_tokens=self.max_tokens,
            timeout=self.timeout,
            max_retries=0,
            request_timeout=self.timeout + 10,  # For a reply that trickles in.
            thinking=self.thinking,
        )
        if self.provider in ("openai", "anthropic"):
            settings["cache"] = {"messages": False}  # Only the system prompt is read again.
        # The library sends `thinking` only to models that it knows.
        if self.provider == "ollama" or (self.provider == "compatible" and self.thinking):
            settings["extra_body"] = {"reasoning_effort": "medium" if self.thinking else "none"}
        return settings

    def _parameters(self, request: Request) -> ModelRequestParameters:
        schema = request.schema
        if request.choices:
            answer = {"type": "string", "enum": list(request.choices)}
            schema = {"type": "object", "properties": {"answer": answer}, "required": ["answer"]}
            schema["additionalProperties"] = False
        # Every prompt describes its reply too, and every reply is validated, so going without
        # a schema is safe. Sending one that strict mode would bend is not.
        enforceable = self._client().profile.get("supports_json_schema_output")
        if not (schema and enforceable and schema.get("type") == "object"):
            return ModelRequestParameters()
        if self.provider == "anthropic" and _has_open_object(schema):
            return ModelRequestParameters()
        output = OutputObjectDefinition(schema, name=schema.get("title", "reply").replace(" ", "_"))
        return ModelRequestParameters(output_mode="native", output_object=output)

    def _cost(self, response: ai.ModelResponse) -> float | None:
        if self.provider in ("openai", "anthropic"):
            with suppress(LookupError):
                return float(response.cost().total_price)
        return None

    def _explain(self, error: Exception) -> str:
        cure = ""
        if isinstance(error, exceptions.ModelAuthenticationError):
            cure = f" Check {KEY_VARIABLES[self.provider]}."
        elif isinstance(error, exceptions.ModelRateLimitError):
            cure = " Lower --concurrency, or try later."
        elif isinstance(error, exceptions.ModelTimeoutError | exceptions.ModelRequestTimeout):
            cure = " Raise --timeout if the model is slow."
        elif isinstance(error, exceptions.ModelConnectionError):
            cure = " Check that the server is running, and its address."
        elif not isinstance(error, exceptions.ModelAPIError | exceptions.UserError):
            cure = f" Check that the server speaks the {self.provider} protocol."
        # Providers quote a wrong key back, and this message goes into the store.
        cause = str(error).replace(self._key, "[key]") if self._key else str(error)
        return f"{self._label} failed: {clip(cause, 120).rstrip('.')}.{cure}"


def _messages(request: Request) -> list[ai.ModelMessage]:
    messages: list[ai.ModelMessage] = []
    for prompt, reply in request.examples:
        messages += [
            ai.ModelRequest.user_text_prompt(prompt),
            ai.ModelResponse([ai.TextPart(reply)]),
        ]
    last = ai.ModelRequest.user_text_prompt(request.prompt, instructions=request.system or None)
    return [*messages, last]


def _finish(response: ai.ModelResponse) -> Finish:
    details = response.provider_details or {}
    if response.finish_reason == "length":
        return "cut off"
    refused = details.get("refusal") or details.get("finish_reason") == "schema_enforcement_failed"
    return (
        "refused"
        if refused or response.finish_reason in ("content_filter", "error")
        else "complete"
    )


def _has_open_object(schema: Any) -> bool:
    """Whether it holds a mapping with free keys, which strict mode would force to be empty."""
    if isinstance(schema, list):
        return any(map(_has_open_object, schema))
    if not isinstance(schema, dict):
        return False
    free = schema.get("additionalProperties", "properties" not in schema)
    return bool(schema.get("type") == "object" and free) or _has_open_object(list(schema.values()))
