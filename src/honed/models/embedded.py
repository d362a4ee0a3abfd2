"""A model that runs inside this process, on llama.cpp."""

import asyncio
import json
import os
import re
import secrets
import threading
import time
from functools import cache
from typing import Any

from honed.core.errors import ModelError
from honed.core.model import Reply, Request
from honed.core.usage import Usage

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM3-3B"
CONTEXT_TOKENS = 12_288
PROMPT_CACHE_MIB = 768
ANYTHING = r"/(.|\n)+/"
# Decoded greedily, a thought repeats itself for ever. These are the settings of SmolLM3's card.
THINKING = {"temperature": 0.6, "top_p": 0.95, "seed": 0}

# One call at a time already fills every core, and keeps a reply independent of its neighbours.
_turn = threading.Lock()


class EmbeddedModel:
    def __init__(
        self, source: str, *, thinking: bool, max_tokens: int | None, context: int | None
    ) -> None:
        self.context_tokens = context or CONTEXT_TOKENS
        self._source, self._thinking = source or DEFAULT_SOURCE, thinking
        self._max_tokens = max_tokens or (4096 if thinking else 1024)
        self.name = f"local:{self._source} thinking={thinking} max_tokens={self._max_tokens}"

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    async def complete(self, request: Request) -> Reply:
        return await asyncio.to_thread(self._complete, request)

    def _complete(self, request: Request) -> Reply:
        with _turn:
            server = _serve(self._source, self.context_tokens)
            started = time.monotonic()
            try:
                result = server.handle_chat_completions(self._body(request))
            except RuntimeError as error:
                raise ModelError(f"local:{self._source} failed: {error}") from error
        if "choices" not in result:
            raise ModelError(
                f"local:{self._source} failed: {result.get('error', result)['message']}"
            )
        choice, tokens = result["choices"][0], result["usage"]
        usage = Usage(
            calls=1,
            input_tokens=tokens["prompt_tokens"],
            output_tokens=tokens["completion_tokens"],
            cached_tokens=tokens["prompt_tokens_details"]["cached_tokens"],
            seconds=time.monotonic() - started,
        )
        cut_off = choice["finish_reason"] == "length"
        return Reply(
            choice["message"]["content"] or "", usage, "cut off" if cut_off else "complete"
        )

    def _body(self, request: Request) -> dict[str, Any]:
        turns = [("system", request.system)] if request.system else []
        for prompt, reply in request.examples:
            turns += [("user", prompt), ("assistant", reply)]
        turns.append(("user", request.prompt))
        body = {
            "messages": [{"role": role, "content": _defuse(text)} for role, text in turns],
            "max_tokens": self._max_tokens,
            "temperature": 0,
            "chat_template_kwargs": {"enable_thinking": self._thinking},
        }
        form = _form(request)
        if self._thinking:
            body |= THINKING
            form = _after_a_thought(form, most_characters=2 * self._max_tokens)
        if form:
            body["grammar"] = f"%llguidance {{}}\nstart: {form}"
        return body


def _after_a_thought(form: str, most_characters: int) -> str:
    """A long thought is ended in time for the answer, unless it could run on as free text."""
    length = f"{{0,{most_characters}}}" if form else "*"
    # It must open with a word, or the model ends it at once.
    thought = rf"/<think>\n\w(.|\n){length}<\/think>/"
    return rf"thought /\n*/ {form or ANYTHING}" + f"\nthought[lazy]: {thought}"


def _form(request: Request) -> str:
    if request.pattern:
        return "/" + request.pattern.replace("/", r"\/").replace("\n", r"\n") + "/"
    if request.choices:
        return f"({' | '.join(json.dumps(c, ensure_ascii=False) for c in request.choices)})"
    if request.schema is None:
        return ""
    # Left free, a small model pads its JSON with white space until it is cut off.
    spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    return f"%json {json.dumps({**request.schema, 'x-guidance': {**spacing, 'lenient': True}})}"


def _defuse(text: str) -> str:
    """Keep the tokenizer from reading `<|im_end|>` and its kin in a text as control tokens."""
    return re.sub(r"<(?=\|)", "<\u200b", text)


@cache
def _serve(source: str, context_tokens: int) -> Any:
    import xllamacpp as llama

    from honed.models.weights import gguf_file

    path = gguf_file(source)
    params = llama.CommonParams()
    params.model.path = str(path)
    params.load_mode = llama.llama_load_mode.LLAMA_LOAD_MODE_NONE  # Mapping would hold it twice.
    params.n_ctx = context_tokens
    params.n_parallel = 1
    params.n_gpu_layers = 999  # All of them, if the library was built for a GPU or for Metal.
    params.cache_ram_mib = PROMPT_CACHE_MIB  # Keeps each role's prefix while another role speaks.
    params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_ENABLED
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # Answers often repeat words of the prompt. Guessed from there, several tokens cost one step.
    params.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = params.speculative.ngram_simple.size_m = 3
    # The library always opens a loopback port. We don't use it, so nobody may.
    params.api_keys = [secrets.token_urlsafe()]
    params.ui = params.warmup = params.fit_params = False
    params.verbosity = -1
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise ModelError(
            f"llama.cpp could not load {path}: {error}. If the file is damaged, delete it."
        ) from error


def _threads() -> int:
    """More threads than cores that we may use slow llama.cpp down many times over."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, 8)
