"""The service under load, against the command line on the same photos. Linux only.

    python benchmarks/service.py WORKSPACE PHOTOS [--minutes 5] [--clients 20] [--workers N] [--smallest 4%]

Photos of under 12 megapixels are scaled up to that. Every fifth upload is a bad one. A client that is turned away waits
as long as it is told to, and sends the same again.
"""

import argparse
import io
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections import Counter
from pathlib import Path
from statistics import median

from PIL import Image

from station.photos import find_photos, read_photo

PIXELS, LIMIT_MB, LEAST_SHARE, MOST_GROWTH = 12_000_000, 2000, 0.8, 1.1
STATION = [sys.executable, "-c", "from station.cli.app import main; main()"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def large(path: str, scratch: Path) -> Path:
    picture = Image.fromarray(read_photo(path).pixels)
    if (zoom := (PIXELS / picture.width / picture.height) ** 0.5) <= 1:
        return Path(path)
    picture.resize([round(side * zoom) for side in picture.size]).save(scratch, "JPEG", quality=92)
    return scratch


def bad_files(photo: bytes) -> list[bytes]:
    Image.new("1", (10_000, 10_000)).save(huge := io.BytesIO(), "PNG")
    return [b"", b"no photo", photo[: len(photo) // 2], photo[:300], huge.getvalue(), photo.ljust(51_000_000, b"x")]


def form(data: bytes) -> bytes:
    head = b'--benchmark\r\nContent-Disposition: form-data; name="photo"; filename="photo.jpg"\r\n\r\n'
    return head + data + b"\r\n--benchmark--\r\n"


def ask(url: str, body: bytes | None = None) -> tuple[int | str, float, bytes]:
    """The status, the seconds to wait, and the answer."""
    request = urllib.request.Request(url, body, {"Content-Type": "multipart/form-data; boundary=benchmark"})
    try:
        with DIRECT.open(request, timeout=120) as answer:
            return answer.status, 0, answer.read()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, float(refusal.headers.get("Retry-After", 0)), b""
    except OSError as error:
        return type(getattr(error, "reason", error)).__name__, 0, b""


def memory_mb(pid: int, key: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{key}:")[2].split()[0]) * 1024 / 1e6


def cpu_s(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def by_command(line: list[str], photos: list[Path]) -> tuple[list[list[object]], list[float], list[float]]:
    """Each photo's objects, seconds and CPU seconds. The first is sent twice, so that starting does not count."""
    objects, times, cpus = [], [], []
    with subprocess.Popen([*line, "--json", photos[0], *photos], stdout=subprocess.PIPE) as process:
        for said in process.stdout:
            objects.append(json.loads(said)["objects"])
            times.append(time.monotonic())
            cpus.append(cpu_s(process.pid))
    if process.returncode:
        sys.exit("the command line failed")
    return objects[1:], *([b - a for a, b in itertools.pairwise(each)] for each in (times, cpus))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace")
    parser.add_argument("photos")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--most", type=int, default=20, help="photos to take from the folder")
    parser.add_argument("--workers", help="for the service")
    parser.add_argument("--smallest", default="4%", help="for both")
    options = parser.parse_args()
    station = [*STATION, "--workspace", options.workspace]
    both = ["--smallest", options.smallest]
    with tempfile.TemporaryDirectory() as scratch:
        paths = find_photos([options.photos])[: options.most]
        photos = [large(path, Path(scratch, f"{number}.jpg")) for number, path in enumerate(paths)]
        expected, seconds, cpus = by_command([*station, "recognize", *both], photos)
        good = [form(photo.read_bytes()) for photo in photos]
        bad = itertools.cycle(map(form, bad_files(photos[0].read_bytes())))

    line = [*station, "serve", "--port", "0", *both, *(["--workers", options.workers] if options.workers else [])]
    server = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
    try:
        url = next(said for said in server.stderr if said.startswith("Serving")).split()[2]
        threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
        ask(f"{url}api/recognize", good[0])
        statuses, answered, differing = Counter(), [], []
        turns, numbers, lock = itertools.count(), itertools.cycle(range(len(good))), threading.Lock()
        start, cpu_before = time.monotonic(), cpu_s(server.pid)
        end = start + 60 * options.minutes

        def client() -> None:
            wait = 0.0
            while time.monotonic() < end:
                with lock:
                    if not wait:
                        number = None if next(turns) % 5 == 4 else next(numbers)
                        body = next(bad) if number is None else good[number]
                status, wait, answer = ask(f"{url}api/recognize", body)
                if time.monotonic() < end:
                    with lock:
                        statuses["bad" if number is None else "good", str(status)] += 1
                    if status == 200 and number is not None:
                        answered.append(number)
                        objects = [
                            {key: each[key] for key in each if key != "entry"} for each in json.loads(answer)["objects"]
                        ]
                        differing.extend([number] * (objects != expected[number]))
                    time.sleep(wait)

        for _ in range(options.clients):
            threading.Thread(target=client, daemon=True).start()
        memory, health = [], []
        while (now := time.monotonic()) < end:
            statuses["health", str(ask(f"{url}health")[0])] += 1
            health.append(time.monotonic() - now)
            memory.append(memory_mb(server.pid, "VmRSS"))
            time.sleep(0.25)
        peak, cpu = memory_mb(server.pid, "VmHWM"), cpu_s(server.pid) - cpu_before
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()

    tenths = [median(memory[at * len(memory) // 10 : (at + 1) * len(memory) // 10]) for at in range(10)]
    # By the command's time for the very photos that were answered, as some take longer than others.
    share, growth = sum(seconds[each] for each in answered) / (end - start), median(tenths[7:]) / median(tenths[2:5])
    print(f"{len(os.sched_getaffinity(0))} cores, {options.clients} clients, {options.minutes:g} minutes")
    for (kind, status), count in sorted(statuses.items()):
        print(f"{kind:>6} {status}: {count}")
    print(f"health: median {median(health) * 1000:.0f} ms, longest {max(health) * 1000:.0f} ms")
    print(f"memory in each tenth: {' '.join(f'{each:.0f}' for each in tenths)} MB; peak {peak:.0f} MB")
    print(f"command line: {len(seconds) / sum(seconds):.2f} photos/s, {sum(cpus) / len(cpus):.2f} CPU s each")
    print(f"service: {len(answered) / (end - start):.2f} photos/s, {cpu / max(len(answered), 1):.2f} CPU s each")
    print(f"throughput: {share:.0%} of the command line's; {len(differing)} answers differ from its")
    allowed = {("health", "200"), ("good", "200"), ("good", "503"), ("bad", "413"), ("bad", "422"), ("bad", "503")}
    passed = statuses.keys() <= allowed and not differing and share >= LEAST_SHARE
    return int(not (passed and peak < LIMIT_MB and growth < MOST_GROWTH))


if __name__ == "__main__":
    sys.exit(main())
