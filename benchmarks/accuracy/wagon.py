"""The wagon beside Figures 3 and 4 of Sui et al., and its hunting. Its other checks are tests."""

from axlebox.simulate import simulate, with_load
from axlebox.vehicle import load_vehicle
from benchmarks.accuracy.simulator import table

WAGON = load_vehicle("freight-wagon")
FLANGE_ROOT = -0.026


def figures_3_and_4():
    def row(wdd_mm):
        recording, truth = simulate(
            vehicle=with_load(WAGON, 0),
            speed_kmh=80,
            wdd_mm=wdd_mm,
            channels=["1R_y", "1R_z"],
            traces=["1R_contact", "1L_contact"],
        )
        places = (f"{1e3 * trace.mean():.1f}" for trace in truth.traces.values())
        in_root = (truth.traces["1R_contact"] < FLANGE_ROOT).mean()
        return (
            str(wdd_mm),
            *places,
            f"{in_root:.0%}",
            *(f"{rms:.2f}" for rms in recording.samples.std(axis=1)),
        )

    header = "mm", "small wheel [mm]", "large wheel [mm]", "in the root", "lateral RMS", "vertical RMS"
    table("Diameter difference", header, map(row, range(5)))


def hunting():
    def sway_mm(load, speed_kmh):
        run = {"speed_kmh": speed_kmh, "duration_s": 10, "track": {"geometry_scale": 0.05}}
        _, truth = simulate(vehicle=with_load(WAGON, load), traces=["1_shift"], **run)
        return f"{1e3 * truth.traces['1_shift'].std():.1f}"

    speeds = (60, 80, 100, 120)
    rows = [(str(load), *(sway_mm(load, speed) for speed in speeds)) for load in (0, 0.5, 1)]
    table("RMS shift on nearly perfect track [mm]", ("load", *(f"{speed} km/h" for speed in speeds)), rows)


if __name__ == "__main__":
    figures_3_and_4()
    hunting()
