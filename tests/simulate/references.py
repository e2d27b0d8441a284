"""What the metro car is held against. The frequency-domain solution shares no code with the simulator."""

import numpy as np
from scipy.signal import welch

from axlebox import load_vehicle
from axlebox.simulate import Polygon, Track, Wheel, simulate
from axlebox.simulate.route import Route

THIRD_OCTAVES = 10 * 10 ** (np.arange(18) / 10)
ORDERS = np.arange(1, 48)  # 6 to 297 Hz at 60 km/h
# The first modes of a free beam as heavy as the preset's wheelset: a 165 mm axle, wheels, boxes and gears.
AXLE_MODES = [
    {"frequency_hz": 74, "modal_mass": 1040, "at_wheel": 0.15, "symmetric": True, "damping_ratio": 0.03},
    {"frequency_hz": 173, "modal_mass": 2060, "at_wheel": -0.55, "symmetric": False, "damping_ratio": 0.03},
    {"frequency_hz": 351, "modal_mass": 4340, "at_wheel": -1.2, "symmetric": True, "damping_ratio": 0.03},
]


# RMS [mm] of the class 5 spectra, integrated in closed form over each band of wavelengths [m].
CLASS_5_RMS = {
    ("vertical", 1.524, 304.8): 15.63,
    ("alignment", 1.524, 304.8): 9.43,
    ("cross-level", 1.524, 304.8): 4.40,
    ("vertical", 3, 25): 3.55,
    ("alignment", 3, 25): 2.14,
    ("cross-level", 3, 25): 3.51,
}


def class_5_rms_mm(component, shortest, longest):
    """As found on 20 km of generated line."""
    positions = np.arange(0, 20e3, 0.2)
    profile = Route(Track(fra_class=5), 0, wheel_load=55e3, diameter=0.84).geometry[component].at(positions)
    if longest < 300:
        wavenumber = np.fft.rfftfreq(len(positions), 0.2)
        profile = np.fft.irfft(
            np.fft.rfft(profile) * ((wavenumber > 1 / longest) & (wavenumber < 1 / shortest))
        )
    return 1e3 * profile.std()


def half_step_change(**fields):
    """The greatest relative change in the RMS of the boxes and of a wheel's load when the step is halved."""
    fields = {"duration_s": 3, "traces": ["1L_load"], **fields}
    usual = simulate(**fields).truth
    factor = np.ceil(1 / (usual.scenario.rate_hz * usual.scenario.track.support.longest_step))
    halved = simulate(step_s=1 / (2 * factor * usual.scenario.rate_hz), **fields).truth
    before, after = (np.r_[run.clean.std(axis=1), run.traces["1L_load"].std()] for run in (usual, halved))
    return abs(after / before - 1).max()


def trailer_car(**car):
    return load_vehicle("metro").changed(car={"drive": {"mesh_force": 0, "motor_force": 0}, **car})


def smooth_track(**fields):
    return Track(geometry_scale=0, roughness_db=-200, **fields)


def round_wheels(**wheels):
    return {name: Wheel(roughness_db=-200) for name in ("1L", "1R", "2L", "2R")} | wheels


def rail_receptance(support, omega, places, seats=121):
    """An endless Euler rail's Green's function, with the forces of many discrete supports solved for."""
    wavenumber = (support.rail_mass_per_m * omega**2 / support.rail_bending_stiffness) ** 0.25

    def free(a, b):
        reach = wavenumber * abs(np.subtract.outer(a, b))
        return -(1j * np.exp(-1j * reach) + np.exp(-reach)) / (
            4 * support.rail_bending_stiffness * wavenumber**3
        )

    eye = np.eye(seats)
    below = np.zeros((seats, seats))
    if np.isfinite(support.ballast.mass):
        shear = (support.shear_stiffness + 1j * omega * support.shear_damping) * (
            2 * eye - np.eye(seats, k=1) - np.eye(seats, k=-1)
        )
        ground = support.ballast.stiffness + 1j * omega * support.ballast.damping
        below = np.linalg.inv(shear + eye * (ground - support.ballast.mass * omega**2))
    if np.isfinite(support.sleeper.mass):
        bed = below + eye / (support.sleeper.stiffness + 1j * omega * support.sleeper.damping)
        below = bed @ np.linalg.inv(eye - support.sleeper.mass * omega**2 * bed)
    seat = below + eye / (support.pad_stiffness + 1j * omega * support.pad_damping)
    x = (np.arange(seats) - seats // 2) * support.spacing
    return free(places, places) - free(places, x) @ np.linalg.solve(free(x, x) + seat, free(x, places))


def box_response(vehicle, support, omega):
    """Axle 1's left and right box over a wave on its left wheel, as the mean of four places in a bay."""
    axle, car = vehicle.wheelset, vehicle.car
    primary = 2 * (axle.primary_vertical_stiffness + 1j * omega * axle.primary_vertical_damping)
    secondary = 2 * (car.secondary_vertical_stiffness + 1j * omega * car.secondary_vertical_damping)
    body = 2 * axle.axle_load / 9.80665 - 2 * axle.mass - car.frame_mass
    contact, box = axle.contact_spacing / 2, axle.box_spacing / 2

    def axles(body, frame, wheelset, upper, lower, pitch):
        """Receptance at the two wheelsets. Coordinates: body, frame, frame pitch, front, rear."""
        arm = car.wheelbase / 2 if pitch else 0
        links = np.array([[1, -1, 0, 0, 0], [0, 1, arm, -1, 0], [0, 1, -arm, 0, -1]])
        inertia = np.diag([body, frame, car.frame_pitch_inertia, wheelset, wheelset])
        return np.linalg.inv(links.T @ np.diag([upper, lower, lower]) @ links - omega**2 * inertia)[3:, 3:]

    bounce = axles(body, car.frame_mass, axle.mass, secondary, primary, pitch=True)
    rolling = secondary * (car.secondary_spacing / 2) ** 2 + car.anti_roll_stiffness
    inertias = body * car.body_roll_radius**2, car.frame_roll_inertia, axle.roll_inertia
    roll = axles(*inertias, rolling, primary * box**2, pitch=False)
    hertz = 2 / 3 * 3.86e-8 * (axle.diameter_mm / 2e3) ** -0.115 * (axle.axle_load / 2) ** (-1 / 3)
    places = np.add.outer(np.arange(4) * support.spacing / 4, [0, -car.wheelbase]).ravel()
    rails = rail_receptance(support, omega, places)
    responses = []
    for first in range(0, 8, 2):
        rail = rails[first : first + 2, first : first + 2] + hertz * np.eye(2)
        together, opposed = (
            (wheel @ np.linalg.solve(wheel + rail, [0.5, 0]))[0]
            for wheel in (2 * bounce, 2 * contact**2 * roll)
        )
        responses.append([together + opposed * box / contact, together - opposed * box / contact])
    return np.mean(responses, axis=0)


def small_signal_error_db(**track):
    """Simulated over frequency-domain response at each of ORDERS, for the box of the wheel with the waves."""
    vehicle, track, amplitude = trailer_car(), smooth_track(**track), 1e-7
    phases = np.random.default_rng(0).uniform(0, 360, len(ORDERS))
    waves = [
        Polygon(order=order, amplitude_mm=1e3 * amplitude, phase_deg=phase)
        for order, phase in zip(ORDERS.tolist(), phases, strict=True)
    ]
    conditions = {"vehicle": vehicle, "track": track, "speed_kmh": 60, "duration_s": 4}
    truth = simulate(
        wheels=round_wheels(**{"1L": Wheel(polygons=waves, roughness_db=-200)}), **conditions
    ).truth
    change = truth.clean[0] - simulate(wheels=round_wheels(), **conditions).truth.clean[0]
    taper = np.hanning(len(change))
    found = 2 * np.exp(-1j * np.outer(ORDERS, truth.angle())) @ (taper * change) / taper.sum()
    omegas = ORDERS * 60 / 3.6 / 0.42
    # The contact filter is no part of the dynamics, so the waves are taken as the wheel's centre feels them.
    path = np.fft.rfft(truth.wheels["1L"].centre_path(55e3))[ORDERS] / 2048
    expected = [-(omega**2) * box_response(vehicle, track.support, omega)[0] for omega in omegas] * path
    return 20 * np.log10(abs(found / expected))


def third_octave_levels(samples, rate_hz):
    """dB re 1 m/s² in THIRD_OCTAVES, over all channels."""
    frequency, density = welch(samples, rate_hz, nperseg=round(2 * rate_hz))
    bands = [abs(np.log10(frequency[1:] / centre)) < 0.05 for centre in THIRD_OCTAVES]
    return 10 * np.log10([density.mean(axis=0)[1:][band].sum() * frequency[1] for band in bands])


def measured_run(shared_data):
    """The first kilometre of the measured run [m/s²]: 2000 Hz, 68 km/h, 910 mm wheels."""
    table = np.loadtxt(shared_data / "axlebox-run" / "km1_normal_track.csv", delimiter=",", skiprows=1)
    return 9.80665 * table[:, 3:].T


def like_the_measured_run(axle_modes=(), **fields):
    """The default metro car at the measured run's speed and wheel size [m/s²]."""
    vehicle = load_vehicle("metro").changed(wheelset={"diameter_mm": 910}, car={"axle_modes": axle_modes})
    return simulate(vehicle=vehicle, speed_kmh=68, duration_s=30, **fields).recording.samples
