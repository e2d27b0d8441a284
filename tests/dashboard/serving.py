"""A real server on loopback, and a small fleet for it to show."""

import datetime as dt
import hashlib
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import uvicorn

from axlebox.dashboard.app import create_app
from axlebox.dashboard.server import listen
from tests.report.results import diagnosis, measurement

TODAY = dt.date(2026, 12, 31)
TOKEN = "a-token-of-enough-length"
ODD_ID = '../<img src=x onerror="document.title=1">&#?'


@contextmanager
def serving(fleet, access):
    """Yield a client of the running server."""
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(create_app(fleet, access), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=300) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def store(fleet, vehicle_id, days_ago, *wheels):
    return fleet.store(
        diagnosis(*wheels, evidence=None),
        vehicle_id=vehicle_id,
        date=TODAY - dt.timedelta(days_ago),
        odometer_km=100_000 - 400 * days_ago,
        sha256=hashlib.sha256(f"{vehicle_id} {days_ago}".encode()).hexdigest(),
    )


def fill(fleet):
    """M1's wheel 1L has a growing polygon, M2's is past the action limit, and the third vehicle is stale."""
    for week in range(8):
        store(fleet, "M1", 7 * week, measurement("1L", 31.0 - 1.2 * week, 0.5), measurement("1R"))
    store(fleet, "M2", 1, measurement("1L", 42.0), measurement("1R"))
    store(fleet, ODD_ID, 200, measurement("3L"))


def polygon_csv(heading="time [s],speed [km/h],1L_z [m/s2]"):
    """20 s at 36 km/h of an 840 mm wheel whose box follows a polygon of order 9 and 0.25 mm, with noise."""
    rng = np.random.default_rng(0)
    time = np.arange(40_000) / 2000
    orders = np.arange(1, 31)[:, None]
    rates = orders * 10 / 0.42
    amplitudes = np.where(orders == 9, 250e-6, 20e-6 / orders)
    waves = amplitudes * rates**2 * np.cos(rates * time + rng.uniform(0, 7, orders.shape))
    signal = waves.sum(axis=0) + rng.normal(0, 0.3, len(time))
    return "\n".join([heading, *(f"{t:.4f},36,{a:.3f}" for t, a in zip(time, signal, strict=True))]).encode()
