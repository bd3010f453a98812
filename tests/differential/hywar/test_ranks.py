"""Generated programs give the model's results and faults on several ranks, however they are cut."""

import pickle

import pytest

from .cases import generate
from .inputs import Sample
from .oracle import objection, predict

PROGRAMS = {"cpu": 15, "cuda": 15, "interp": 4, "opencl": 2}


@pytest.mark.thorough
def test_ranks_agree_with_the_model(on_ranks, device, tmp_path):
    drawn = []
    for seed in range(PROGRAMS[device]):
        program, lengths = generate(seed).program, (0, 1, 2, 9, 33 if device == "interp" else 2049)
        samples = (Sample(length, seed) for length in lengths)
        drawn.append((program, [{n: s.argument(n) for n in program.inputs} for s in samples]))

    trials = [(program.text, [[*a.values()] for a in samples]) for program, samples in drawn]
    (tmp_path / "trials").write_bytes(pickle.dumps(trials))
    on_ranks(5, "answers", device)

    answers = pickle.loads((tmp_path / "answers").read_bytes())
    for (program, samples), found in zip(drawn, answers, strict=True):
        for arguments, results in zip(samples, found, strict=True):
            expected, fault = predict(program, arguments)
            problems = [objection(expected, fault, result, strict=False) for result in results]
            assert problems == [None] * 3, f"{program.text}\n{arguments}"
