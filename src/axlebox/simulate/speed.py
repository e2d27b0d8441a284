"""Speed over time: straight lines between points, level before the first and after the last."""

import numpy as np

from axlebox.arrays import Floats
from axlebox.recording import KMH

SpeedProfile = tuple[tuple[float, float], ...]
"""Points of time [s] and speed [km/h]."""

REFERENCE_SPEED = 80 * KMH
"""The speed [m/s] at which the strength of drive and bearing vibration is stated."""


def stop_and_go(
    top_kmh: float, duration_s: float, *, cruise_s: float = 30, dwell_s: float = 15, acceleration: float = 0.9
) -> SpeedProfile:
    """Service from station to station: pull away, cruise, brake, wait, and again.

    Parameters
    ----------
    top_kmh : float
    duration_s : float
        The last departure comes before this time.
    cruise_s, dwell_s : float
        Time at the top speed, and in each station.
    acceleration : float [m/s²]
        Either way.

    Returns
    -------
    tuple of (time [s], speed [km/h])
        For `Scenario.speed_kmh`.

    Examples
    --------
    >>> stop_and_go(36, 60, acceleration=1)
    ((0.0, 0), (10.0, 36), (40.0, 36), (50.0, 0))
    """
    ramp = top_kmh * KMH / acceleration
    leg = ((0.0, 0), (ramp, top_kmh), (ramp + cruise_s, top_kmh), (2 * ramp + cruise_s, 0))
    departures = np.arange(0, duration_s, leg[-1][0] + dwell_s).tolist()
    return tuple((departure + time, speed) for departure in departures for time, speed in leg)


def travel(profile: SpeedProfile, times: Floats) -> tuple[Floats, Floats]:
    """Distance [m] from the place at time zero, and speed [m/s], at ascending `times` [s].

    >>> travel(((0, 0), (10, 36)), np.array([10.0, 20.0]))
    (array([ 50., 150.]), array([10., 10.]))
    """
    point_times, point_speeds = np.array(profile, float).T
    knots = np.union1d(point_times, [times[0], 0.0])
    speeds = np.interp(knots, point_times, point_speeds) * KMH
    covered = np.r_[0, np.cumsum(np.diff(knots) * (speeds[1:] + speeds[:-1]) / 2)]
    covered -= covered[np.searchsorted(knots, 0.0)]
    slopes = np.r_[np.diff(speeds) / np.diff(knots), 0]
    edges = np.r_[np.searchsorted(times, knots), len(times)]
    distance, speed = np.empty(len(times)), np.empty(len(times))
    for knot in np.flatnonzero(np.diff(edges)):
        span = slice(edges[knot], edges[knot + 1])
        elapsed = times[span] - knots[knot]
        speed[span] = speeds[knot] + slopes[knot] * elapsed
        distance[span] = covered[knot] + elapsed * (speeds[knot] + slopes[knot] / 2 * elapsed)
    return distance, speed
