"""What a model is asked, as a chat turn or as plain text to continue."""

from cotgraph.answers.gold import form_of
from cotgraph.generation.questions import Question

_REQUESTS = {
    "math": "Reason step by step, and put your final answer in \\boxed{}.",
    "yes-no": "Reason step by step, and put your final answer, yes or no, in \\boxed{}.",
    "choice": "Reason step by step, and put the letter of your choice in \\boxed{}.",
}
# A base model has no end of turn. Its answer is over when it makes up the next question.
# Servers take four at most.
NEXT_QUESTION = ("\nQuestion:", "\nProblem:", "\nQ:", "\n[Question]")


def prompt_for(question: Question, *, chat: bool) -> str:
    request = f"{question.text}\n{_REQUESTS[form_of(question.gold or '', question.text)]}"
    return request if chat else f"Question: {request}\nAnswer: Let's think step by step.\n"


def before_next_question(text: str) -> str:
    for stop in NEXT_QUESTION:
        text = text.partition(stop)[0]
    return text
