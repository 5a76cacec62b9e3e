"""The back end that sends prompts to an OpenAI-compatible server."""

import base64
import io
import json
import math
import os
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from PIL.Image import Image

from m2t_ros.errors import ModelError
from m2t_ros.prompting.prompt import Prompt
from m2t_ros.vlm.model import Reply
from m2t_ros.vlm.settings import VlmSettings

MAX_CONCURRENT_REQUESTS = 8  # the server batches them
MAX_ERROR_BODY_BYTES = 300
API_KEY_VARIABLE = "M2T_VLM_API_KEY"


class OpenAICompatibleBackend:
    def __init__(self, settings: VlmSettings) -> None:
        self._settings = settings
        self._pool = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # no proxy receives the images

    def generate(self, prompts: Sequence[Prompt], timeout_s: float) -> list[Reply]:
        """Implement `Model.generate`, with one HTTP request for each of `prompts`."""
        deadline = time.monotonic() + timeout_s
        try:
            return list(self._pool.map(lambda prompt: self._send_prompt(prompt, deadline), prompts, timeout=timeout_s))
        except Exception as error:
            if time.monotonic() < deadline:
                raise
            raise TimeoutError(f"The VLM's server did not answer in time (timeout_s={timeout_s:.3g}).") from error

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _send_prompt(self, prompt: Prompt, deadline: float) -> Reply:
        url = self._settings.url
        request = self._build_request(prompt)
        try:
            with self._opener.open(request, timeout=max(deadline - time.monotonic(), 1e-3)) as response:
                return _parse_completion(json.load(response))
        except HTTPError as error:
            body = error.read(MAX_ERROR_BODY_BYTES).decode(errors="replace")
            raise ModelError(f"{url} refused the request with HTTP status {error.code}: {body}") from error
        except (OSError, HTTPException) as error:
            raise ModelError(f"Cannot reach the VLM at {url}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"The response of {url} is not an OpenAI-compatible chat completion.") from error

    def _build_request(self, prompt: Prompt) -> urllib.request.Request:
        adapter = self._settings.resolved_adapter if prompt.use_adapter else None
        content = [*map(_encode_image, prompt.images), {"type": "text", "text": prompt.text}]
        body = {
            "model": adapter or self._settings.model,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": prompt.max_tokens,
            "temperature": 0,
            "logprobs": True,
        }
        endpoint = f"{self._settings.url.rstrip('/')}/chat/completions"
        request = urllib.request.Request(endpoint, json.dumps(body).encode(), {"Content-Type": "application/json"})
        api_key = os.environ.get(API_KEY_VARIABLE)
        if api_key:
            request.add_unredirected_header("Authorization", f"Bearer {api_key}")
        return request


def _parse_completion(completion: Any) -> Reply:
    choice = completion["choices"][0]
    tokens = (choice.get("logprobs") or {}).get("content")
    probability = math.exp(sum(token["logprob"] for token in tokens)) if tokens else None
    return Reply((choice["message"]["content"] or "").strip(), probability)


def _encode_image(image: Image) -> dict[str, Any]:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    data_url = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": data_url}}
