"""A language model that runs in this process, with greedy decoding."""

from functools import cached_property
from pathlib import Path
from typing import Any

from teachbench.cli.ask.models import Reply, one_line
from teachbench.errors import InputError, require
from teachbench.extras import TORCH


class LocalModel:
    """A Hugging Face model, by its name or its folder. It is loaded at the first question."""

    address = None

    def __init__(self, name: str) -> None:
        self.name, folder = name, Path(name).expanduser()
        is_path = name.startswith((".", "/", "~"))  # No name on the hub does.
        require(folder.is_dir() or not is_path, f"--model: there is no folder {name!r}")
        self._place = str(folder) if folder.is_dir() else name

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        TORCH.require("a local model")
        try:
            from safetensors import SafetensorError
            from transformers import AutoModelForCausalLM, AutoTokenizer
        except ImportError:
            raise InputError(
                "a local model needs the extra llm: `pip install 'transformers>=5.27'`; "
                "or give --address"
            ) from None
        try:
            # A CPU is slow at the half precision that models are stored in.
            model = AutoModelForCausalLM.from_pretrained(
                self._place, dtype="float32", trust_remote_code=False
            )
            return AutoTokenizer.from_pretrained(self._place, trust_remote_code=False), model
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the model {self.name!r}: {one_line(error)}") from None

    def reply(self, question: str, most_tokens: int) -> Reply:
        tokenizer, model = self._loaded
        if is_chat := bool(tokenizer.chat_template):
            question = tokenizer.apply_chat_template(
                [{"role": "user", "content": question}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,  # It would use up the tokens.
            )
            require(
                not question.rstrip().endswith("<think>"),
                f"{self.name} always thinks first, which takes more tokens than a reply gets here; "
                "serve it, and give --address",
            )
        given = tokenizer(question, add_special_tokens=not is_chat, return_tensors="pt")
        length = given["input_ids"].shape[1]
        needed, room = length + most_tokens, getattr(model.config, "max_position_embeddings", None)
        if room and needed > room:
            raise InputError(
                f"a question and its reply need {needed:,} tokens, and {self.name} holds {room:,}"
            )
        tokens = model.generate(
            given["input_ids"],
            attention_mask=given["attention_mask"],
            max_new_tokens=most_tokens,
            do_sample=False,
            repetition_penalty=1.0,  # Some models set one, and a right reply repeats the question.
        )
        return Reply(tokenizer.decode(tokens[0, length:], skip_special_tokens=True))
