"""A chat with a language model: python examples/chat.py FOLDER

Loopwright gives the logits. Hugging Face's `transformers` makes the tokens, and NumPy samples them.
"""

import sys

import numpy as np
from transformers import AutoTokenizer

import loopwright as lw

TEMPERATURE = 0.5
LONGEST_ANSWER = 200

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
decoder = lw.Decoder(sys.argv[1])
random = np.random.default_rng()
messages: list[dict[str, str]] = []
held: list[int] = []

for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    # The decoder has seen the earlier turns, unless their text now splits into other tokens.
    if prompt[: len(held)] != held:
        decoder.reset()
    logits = decoder.step(prompt[decoder.length :])
    answer: list[int] = []
    while len(answer) < LONGEST_ANSWER:
        token = int(np.argmax(logits / TEMPERATURE + random.gumbel(size=logits.shape)))
        if token == tokenizer.eos_token_id:
            break
        answer.append(token)
        logits = decoder.step(token)
    held = prompt + answer
    messages.append({"role": "assistant", "content": tokenizer.decode(answer)})
    print(messages[-1]["content"], flush=True)
