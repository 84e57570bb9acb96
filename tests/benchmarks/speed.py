"""Throughput compared with the peers: `python tests/benchmarks/speed.py [lookup] [clinical]`.

JSON Lines to JSON Lines on one core, in CPU time excluding startup. Clinicas runs through its command line.
"""

from functools import partial

from measurement import measure_command, print_header, print_row, run_benchmarks, scale_count
from peers import run_peer
from workloads import count_words, create_records, load_long_notes, load_reports, write_notes

PEERS = {"lookup": ("negspaCy", 1), "clinical": ("medspaCy", 10)}
"""The peer of each pipeline and its sampling stride: medspaCy would take minutes on the full corpus."""
ROUND_COUNT = 5
"""Both programs run once a round, and each has its fastest time counted, since the speed of a machine drifts."""


def measure_cpu_seconds(pipeline, texts):
    arguments = "run", pipeline, write_notes(texts), "--workers", 1, "-o", "out.jsonl"
    return measure_command(*arguments).cpu_seconds


def measure_peer_seconds(peer, texts):
    [(_, seconds)] = run_peer(peer.lower(), "hpo", [create_records(texts)])
    return seconds


def compare_with_peer(pipeline):
    peer, stride = PEERS[pipeline]
    corpora = {"chest reports": load_reports(), "long notes": load_long_notes()}
    corpora = {name: texts[: scale_count(len(texts))] for name, texts in corpora.items()}
    rounds = []
    for _ in range(ROUND_COUNT):
        own_seconds = [measure_cpu_seconds(pipeline, texts) for texts in (["No cough."], *corpora.values())]
        rounds.append(own_seconds + [measure_peer_seconds(peer, texts[::stride]) for texts in corpora.values()])
    startup_seconds, *seconds = map(min, zip(*rounds, strict=True))
    for index, (name, texts) in enumerate(corpora.items()):
        speed = count_words(texts) / (seconds[index] - startup_seconds)
        peer_speed = count_words(texts[::stride]) / seconds[len(corpora) + index]
        print_row(f"`{pipeline}`", name, f"{speed:,.0f}", peer, f"{peer_speed:,.0f}", f"{speed / peer_speed:.1f}x")


if __name__ == "__main__":
    print_header("Pipeline", "Text", "Words/s", "Peer", "Peer words/s", "Ratio")
    run_benchmarks({pipeline: partial(compare_with_peer, pipeline) for pipeline in PEERS})
