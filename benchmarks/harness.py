"""Timings and their tables. Our call and its peers run in turns, so that both meet the same load on the machine."""

import time
import warnings

import numpy as np


def best_times(calls, rounds=5, budget=20.0):
    """Each call's fastest time in seconds, after one warm-up."""
    times = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        deadline = time.perf_counter() + budget
        for name, call in calls.items():
            try:
                times[name] = _time(call)
            except Exception as error:
                if name == "ours":
                    raise
                print(f"  ({name} failed: {str(error).splitlines()[0][:80]})")
        for round_ in range(rounds):
            for name in times:
                is_hopeless = name != "ours" and times[name] > 3 * min(t for n, t in times.items() if n != "ours")
                if not is_hopeless and (round_ == 0 or time.perf_counter() < deadline):
                    times[name] = min(times[name], _time(calls[name]))
    return times


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    """Begin a Markdown table whose columns after the first hold numbers."""
    print()
    row(*names)
    print("|---|" + "---:|" * (len(names) - 1))


def percent(is_so):
    return f"{100 * np.mean(is_so):.1f}"


def print_header():
    print("| Work | Ours | Fastest peer | Ratio |\n|---|---:|---|---:|")


def compare(work, ours, peers, **timing):
    """Print one row of a Markdown table, and return the fastest peer's time over ours."""
    times = best_times({"ours": ours, **peers}, **timing)
    our_time = times.pop("ours")
    peer = min(times, key=times.get)
    ratio = times[peer] / our_time
    print(f"| {work} | {_text(our_time)} | {peer}, {_text(times[peer])} | {ratio:.1f}x |", flush=True)
    return ratio


def _time(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _text(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
