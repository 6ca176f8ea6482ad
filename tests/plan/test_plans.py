"""Every job can be explained, forced and perturbed, and stays right."""

import contextlib
import ctypes
import functools
import itertools
import random
import re

import pytest
import torch

import gemscopy
from fuzzer import host, override
from fuzzer.named import ERRORS
from fuzzer.planning import perturbed
from gemscopy._inspect import activity
from gemscopy._random_calls import SERVED, Draw, TimedDraw, copying, timed_call
from gemscopy._random_calls.host import host_call
from gemscopy._random_calls.tensors import CASTABLE, with_size
from gemscopy._testing import CHOICES, JOBS, THRESHOLDS, as_if_larger, explanation_of, plans_of, substituted
from support.backends import on_kernels
from support.links import link_on, threads
from support.tensors import has_kernel

HOST_JOBS = ["host", "host_list"]
DEVICE_JOBS = [job for job in JOBS if job not in HOST_JOBS]
pytestmark = pytest.mark.filterwarnings("ignore")


def of_job(job, names):
    return [name for name in names if name.startswith(f"{job}.")]


def test_a_call_runs_the_plan_that_it_shows():
    src, dst, launches = torch.empty(2048, 1024).T, torch.empty(1024, 2048), []
    with activity() as dry:
        (plan,) = plans_of(lambda: gemscopy.copy_(dst, src))
    with substituted(interpreter=launches.append), on_kernels():
        gemscopy.copy_(dst, src)
    (shown,), (ran,) = plan.launches, launches
    assert (plan.job, dry.launches, shown.kernel, shown.arguments) == ("copy", 0, ran.kernel, ran.arguments)
    assert f"{ran.kernel}, {ran.programs} programs" in gemscopy.explain(dst, src)
    assert f"{ran.kernel}, {ran.programs} programs: " in plan.explanation and " a_vectors=256 " in plan.explanation


def test_a_plan_holds_its_temporary_and_its_explanation_no_address():
    images = [torch.empty(2, 64, 128, 128).mT for _ in range(2)]
    plans = [plans_of(lambda x=x: torch.nn.functional.pad(x, [1] * 4, "reflect")) for x in images]
    (first,), (second,) = plans
    assert [
        line.split()[0] for line in first.explanation.splitlines()
    ] == "remap temporary: copy launch: launch:".split()  # noqa: SIM905
    assert first.explanation == second.explanation and first.launches[0].arguments != second.launches[0].arguments


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: torch.scatter(x, 0, torch.tensor([[0] * 8]), 1.0, out=out),
        lambda x, out: out[:, 1:].copy_(out[:, :-1]),
    ],
    ids=["a copy and then a scatter", "a shift in blocks"],
)
def test_nothing_is_launched_before_the_last_kernel_is_known(call):
    x, out, events = torch.ones(8, 8), torch.ones(8, 8), []
    watching = substituted(interpreter=events.append, observer=events.append, thresholds={"overlap.shift_bytes": 64})
    with watching, gemscopy.override(), on_kernels() as seen:
        call(x, out)
    plans, launches = events[: -seen.launches], events[-seen.launches :]
    assert len(launches) >= 2
    assert sorted(one.kernel for plan in plans for one in plan.launches) == sorted(one.kernel for one in launches)


def test_a_threshold_and_a_choice_move_the_plan():
    copy = functools.partial(gemscopy.copy_, torch.empty(64, 64), torch.empty(64, 64).T)
    assert explanation_of(copy) == explanation_of(copy, choice="copy.element_rows")
    tiled = explanation_of(copy, thresholds={"copy.least_tiled_elements": 4096})
    assert tiled == explanation_of(copy, choice="copy.tile") != explanation_of(copy)
    assert [plans_of(copy, choice=choice)[0].is_forced for choice in ("copy.tile", "copy.ragged")] == [True, False]


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="no threshold named group_rows"), substituted(thresholds={"group_rows": 1}):
        pass
    with pytest.raises(ValueError, match="no choice named box"), substituted(choice="box"):
        pass


def is_forced(call, choice):
    with contextlib.suppress(*ERRORS):
        return any(plan.is_forced for plan in plans_of(call, choice=choice))


@pytest.mark.parametrize("choice", of_job("copy", CHOICES))
def test_a_family_writes_each_byte_once_wherever_it_can_run(kernels, choice):
    """Far outside the layouts that the rules give it, too."""
    wanted, most = (300, 2**17) if kernels.name == "cuda" else (12, 2**13)
    for seed in range(1000 * wanted):
        draw = Draw(seed, most)
        shape, dtypes = draw.shape(), (draw.usual_dtype, draw.dtype(0.2))
        dst, src = draw.layout(shape, "index"), draw.layout(shape, "source")
        if dtypes[0] != dtypes[1] and not (dtypes[0] in CASTABLE and has_kernel(*dtypes[::-1])):
            continue
        views = [layout.view(torch.empty(layout.end, dtype=d)) for layout, d in zip((dst, src), dtypes, strict=True)]
        if is_forced(functools.partial(gemscopy.copy_, *views), choice):
            with substituted(choice=choice):
                kernels.check_copy(dst, src, *dtypes)
            if (wanted := wanted - 1) == 0:
                break
    assert wanted == 0


def fuzz(run_case, seed, device, **changes):
    """Returns the plans that ran."""
    plans = []
    *_, fault = run_case(seed, device, 4000, lambda *_: substituted(observer=plans.append, **changes))
    assert not fault, fault
    return plans


@pytest.mark.parametrize("job", [job for job in DEVICE_JOBS if job != "copy"])
def test_every_choice_is_right_wherever_it_is_possible(kernels, job):
    wanted = dict.fromkeys(of_job(job, CHOICES), 60 if kernels.name == "cuda" else 3)
    for seed in range(10000 * max(wanted.values())):
        trial = override.draw_trial(seed, kernels.device, 4000)
        if not reaches(trial.name, job):
            continue
        call = timed_call(trial.name, trial.arguments, trial.draw.make_buffers("cpu"))
        for choice in [choice for choice, count in wanted.items() if count]:
            if is_forced(call, choice):
                wanted[choice] -= any(p.is_forced for p in fuzz(override.run_case, seed, kernels.device, choice=choice))
        if not any(wanted.values()):
            break
    assert not any(wanted.values()), wanted


@pytest.mark.parametrize("choice", [choice for job in HOST_JOBS for choice in of_job(job, CHOICES)])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_choice_on_the_link_is_right(device, choice):
    runs = (fuzz(host.run_case, seed, device, choice=choice, thresholds=as_if_larger(4096)) for seed in range(2000))
    assert len(list(itertools.islice((run for run in runs if any(plan.is_forced for plan in run)), 4))) == 4


def test_no_threshold_decides_whether_a_result_is_right(kernels):
    jobs = set()
    for seed in range(3000):
        if jobs == set(JOBS) and seed >= (2000 if kernels.name == "cuda" else 100):
            break
        run_case = host.run_case if seed % 5 == 0 else override.run_case
        plans = fuzz(run_case, seed, kernels.device, thresholds=perturbed(random.Random(seed), 4096))
        jobs |= {plan.job for plan in plans}
    assert jobs == set(JOBS)


def add_into(size, dim, terms):
    table = torch.zeros(with_size(terms.shape, dim, size), device=terms.device)
    return table.index_add_(dim, torch.arange(terms.shape[dim], device=terms.device) % size, terms.float())


def where_in_order(x):
    """The result takes the mask's layout, so `x` is read across its own."""
    mask = torch.arange(x.numel(), device=x.device).view(x.shape) % 3 == 0
    return torch.where(mask, x, 7)


# Layouts that a generator draws once in thousands: a function, and the shape and order of its input's bytes.
def cast_transposed(x):
    return x.short().to(torch.int8, memory_format=torch.contiguous_format)


def copy_into_cells(x):
    return x.new_empty(*x.shape[:-1], 5)[..., :3].copy_(x)


RARE_CALLS = {
    "copy": [
        (torch.Tensor.contiguous, (70, 90, 3), (1, 0, 2)),
        (torch.Tensor.contiguous, (5, 4000), (1, 0)),
        (cast_transposed, (64, 64), (1, 0)),
        (copy_into_cells, (40, 3, 300), (2, 0, 1)),
    ],
    "list": [(lambda x: torch.cat([x, x[:1]]), (4, 3, 32, 5, 67), (3, 1, 0, 2, 4))],
    "masked": [(where_in_order, (16, 33, 3, 2), (1, 2, 0, 3))],
    "indexed": [(lambda x: x.index_select(1, torch.arange(200, device=x.device)), (60, 300), (0, 1))],
    "compact": [(lambda x: x[:, torch.arange(5, device=x.device) != 1], (6, 5), (0, 1))],
    "atomic_sum": [
        (functools.partial(add_into, 300, 1), (200, 20), (1, 0)),
        (functools.partial(add_into, 300, 1), (20, 200), (0, 1)),
        (functools.partial(add_into, 160, 1), (8, 2000), (0, 1)),
        (functools.partial(add_into, 90, 0), (80, 64), (0, 1)),
    ],
}


def rare_call(function, shape, order, device):
    return functools.partial(function, torch.randint(256, shape, dtype=torch.uint8, device=device).permute(order))


@pytest.mark.parametrize("rare", [rare for calls in RARE_CALLS.values() for rare in calls])
def test_no_threshold_decides_whether_a_rare_call_is_right(kernels, rare):
    call = rare_call(*rare, kernels.device)
    for seed in range(100 if kernels.name == "cuda" else 3):
        with substituted(thresholds=perturbed(random.Random(seed), 4096)), gemscopy.override(), on_kernels():
            result = call()
        assert torch.equal(result, call())


def drawn_call(name, seed):
    """Nothing for a long list, which takes long and shows no more."""
    draw = TimedDraw(seed, 2**17)
    arguments = (copying.shift if name == "copy_.default" and seed % 4 == 0 else SERVED[name])(draw)
    return timed_call(name, arguments, draw.make_buffers("cpu")) if len(draw.buffers) < 40 else lambda: None


@functools.cache
def reaches(name, job):
    return any(plan.job == job for seed in range(4) for plan in plans_of(drawn_call(name, seed)))


def device_calls(job):
    names = [name for name in SERVED if reaches(name, job)]
    for seed in itertools.count():
        if job in RARE_CALLS and seed % 2:
            yield rare_call(*random.Random(seed).choice(RARE_CALLS[job]), "cpu")
        else:
            yield drawn_call(random.Random(-seed).choice(names), seed)


def host_calls(job):
    with link_on("cpu") as link:
        for seed in itertools.count():
            draw = TimedDraw(seed, 2**14)
            drawn = host_call(draw)
            is_pinned_list = drawn.home == "pinned" and 4 <= len(drawn.dsts) <= 12
            if drawn.is_list if job == "host" else not is_pinned_list:
                continue
            buffers = draw.make_buffers("cpu")
            for spec in drawn.on_host:
                link.declare(buffers[spec.buffer], drawn.home)
            if draw.chance(0.2):
                link.hold()
                link.driver.cuMemcpyAsync(None, None, ctypes.c_size_t(0), None)  # so that the stream is busy
            with (
                threads(min(drawn.threads, 2)),
                link.on_side_stream() if drawn.on_side_stream else contextlib.nullcontext(),
            ):
                yield timed_call(*drawn.as_call(), buffers)
            link.finish()


def outcome_of(call, thresholds, choice):
    with activity() as seen:
        return explanation_of(call, thresholds=thresholds, choice=choice, torch_version=216), seen


def deciding(job, names, call, rng):
    """Those that change the plan if they move far. Many count only once others let a small call reach them."""
    choice, usual = rng.choice([None, None, rng.choice(of_job(job, CHOICES))]), perturbed(rng, 256, rng.choice([1, 16]))
    usual |= {name: THRESHOLDS[name] for name in of_job(job, THRESHOLDS) if rng.random() < 0.1}
    return deciding_from(usual, choice, names, call)


def deciding_from(usual, choice, names, call):
    outcome = outcome_of(call, usual, choice)
    return {
        name
        for name in names
        if any(outcome_of(call, usual | {name: usual[name] * by}, choice) != outcome for by in (1 / 64, 64))
    }


def without_effect(job, names, calls):
    names, rng = set(names), random.Random(0)
    for seed, call in enumerate(calls):
        tries = 1
        while tries and names:
            found = deciding(job, names, call, rng)
            # A call that has reached one rare threshold is likely to reach its neighbours.
            names, tries = names - found, min(seed // 4 + 1, 200) if found else tries - 1
        if not names:
            break
    return names


@pytest.mark.parametrize("job", JOBS)
def test_every_threshold_decides_something_in_a_drawn_call(job):
    names = set(of_job(job, THRESHOLDS))
    # Some layouts matter only while the thresholds keep their proportions, which random ones seldom do.
    for rare in RARE_CALLS.get(job, []):
        names -= deciding_from(THRESHOLDS | as_if_larger(4096), None, names, rare_call(*rare, "cpu"))
    with contextlib.closing(host_calls(job) if job in HOST_JOBS else device_calls(job)) as calls:
        assert not without_effect(job, names, itertools.islice(calls, 10000))


@pytest.mark.parametrize("job", ["fill", "indexed", "windows"])
def test_a_job_reads_only_its_own_thresholds_and_those_of_the_jobs_that_it_calls(job):
    with contextlib.closing(device_calls(job)) as calls:
        for seed, call in enumerate(itertools.islice(calls, 100)):
            usual = THRESHOLDS | as_if_larger(4096)
            explanation = explanation_of(call, thresholds=usual)
            called = set(re.findall(r"^\w+", explanation, re.MULTILINE)) | {job}
            others = {n: v for n, v in perturbed(random.Random(seed), 1).items() if n.partition(".")[0] not in called}
            assert explanation_of(call, thresholds=usual | others) == explanation
