"""Answers a lent helper's calls. The arguments are a student's, so the reference runs in a sandbox of its own."""

from grader.judge.rubric import Rubric
from grader.model.sized_cache import SizedCache
from grader.sandbox.backends.launch import Sandbox
from grader.sandbox.messages import Call, Done, HelperCall, Run
from grader.sandbox.session import Session
from grader.sandbox.watchdog import Watchdog


class ReferenceLender:
    def __init__(self, rubric: Rubric, sandbox: Sandbox, watchdog: Watchdog) -> None:
        program = rubric.reference_program
        self.rubric = rubric
        self.session = Session(sandbox, watchdog, program.opening(rubric.limits))
        self.steps = {name: program.steps([name]) for name in rubric.exercises}
        self.answers = SizedCache[Done](16 * 2**20)  # Right callers ask the same questions, bit for bit.

    def __call__(self, helper_call: HelperCall) -> Done:
        question = (helper_call.name, *helper_call.arguments.items())
        if (answer := self.answers.get(question)) is None:
            signature = self.rubric.exercises[helper_call.name].signature
            run = Run(self.steps[helper_call.name], signature, [Call(helper_call.arguments)], is_reference=True)
            answer = self.session.run(run)
            asked = sum(len(name) + len(value) for name, value in helper_call.arguments.items())
            self.answers.put(question, answer, 400 + asked + len(answer.outcomes[0].value))
        return answer
