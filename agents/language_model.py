"""A chat model as an agent: `python agents/language_model.py`. It needs torch and transformers.

Any function from a prompt to a reply would do in the place of `ask`, such as a call to an API.
"""

import typer
from transformers import pipeline

import president_env as pe


def measure(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    rules: str = "small",
    against: str = "tips",
    matches: int = 30,
    tokens: int = 4,
) -> None:
    """Seat a model from the Hugging Face hub, or from a folder, and print how it does."""
    chat = pipeline("text-generation", model, dtype="float32")

    def ask(prompt: str) -> str:
        # So small a model keeps to no format by itself, so its reply is begun for it.
        messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Move:"}]
        replies = chat(messages, max_new_tokens=tokens, do_sample=False)
        return replies[0]["generated_text"][-1]["content"].partition("\n")[0]

    agent = pe.text_agent(ask, workers=1)  # one model in this process has no use for threads
    agent.name = model
    print(pe.run_arena([agent, against], rules, matches, seed=2029, progress=True))
    print(agent.counts)


if __name__ == "__main__":
    typer.run(measure)
