"""Written answers and plots are found, shown safely and held."""

import pytest

from tests.support.labs import statuses
from tests.support.making import markdown, page_for
from tests.support.notebooks import PNG, answer

BODY = "lab.written('why', points=5, stub='Say why the mean is biased.')\nlab.written('plot', points=2)"
FIGURE = {"output_type": "display_data", "data": {"image/png": PNG + "\n", "text/plain": ["<Figure>"]}}


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        (answer("why", "Because of symmetry."), "held"),
        (answer("why", "Say why the mean is biased.\n\n3"), "held"),
        (answer("why", "", "code", outputs=[FIGURE]), "held"),
        (answer("why", "x", "code", outputs=[3, {"data": 4}, {"data": {"image/png": [5]}}]), "held"),
        (answer("why", " \n"), "not_attempted"),
        (answer("why", "*YOUR ANSWER HERE*"), "not_attempted"),
        (
            answer("why", "Say why the mean is biased.\n\n_Type your answer here, replacing this text._"),
            "not_attempted",
        ),
        (answer("why", "# YOUR CODE HERE\nraise NotImplementedError()", "code"), "not_attempted"),
        (answer("whyever", "Because."), "missing"),
        (markdown("Because."), "missing"),
    ],
)
def test_what_counts_as_an_answer(make_analysis, cell, status):
    result = make_analysis([], BODY)([cell, answer("plot", "")])
    assert statuses(result) == {"why": status, "plot": "not_attempted"}
    assert (result.source, result.score) == ("work.ipynb", None if status == "held" else 0)


def test_an_answer_in_a_script(make_analysis):
    script = '# %% [markdown] tags=["answer:why"]\n# It is skewed.\n\n# %%\nsecond = 2\n'
    (part,) = make_analysis([], BODY)({"work.py": script}).evidence["why"].answer
    assert (part.kind, part.content) == ("text", "It is skewed.")


def test_the_page_shows_text_and_figures_and_runs_nothing(make_analysis):
    hostile = {"data": {"image/png": '"><script>', "text/html": "<script>", "text/plain": "<script>"}}
    cells = [
        answer("why", "<script>alert(1)</script> ![](attachment:a.png)", attachments={"a.png": {"image/png": PNG}}),
        answer("plot", "plt.plot(x)  # <script>", "code", outputs=[FIGURE, hostile]),
    ]
    page = page_for(make_analysis([], BODY)(cells))
    assert page.count(f'src="data:image/png;base64,{PNG}"') == 2
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page
