-- A fleet database as format 0001 wrote it, from hand-built diagnoses. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE axlebox_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT axlebox_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "axlebox_version" VALUES('0001');
CREATE TABLE measurements (
	recording_id INTEGER NOT NULL,
	wheel TEXT NOT NULL,
	vehicle_id TEXT NOT NULL,
	recorded_at DATETIME NOT NULL,
	lot DOUBLE NOT NULL,
	state TEXT NOT NULL,
	excess_db DOUBLE NOT NULL,
	details TEXT NOT NULL,
	orders BLOB NOT NULL,
	outline BLOB NOT NULL,
	PRIMARY KEY (recording_id, wheel),
	FOREIGN KEY(recording_id) REFERENCES recordings (id)
);
INSERT INTO "measurements" VALUES(1,'1L','T1','2026-09-01 00:00:00.000000',1.48390546673908829689e-01,'ok',-1.39794000867203749294e+01,'{"wheel": "1L", "rotation_hz": 6.3, "diameter_mm": 835.0, "turns": 200, "runout_mm": 0.1, "runout_interval_mm": [0.09000000000000001, 0.11000000000000001], "smallest_flat_mm": 12.0}',X'01006F12833A0000803F000080400002006F12833A0000803F000080400003006F12833A0000803F000080400004006F12833A0000803F000080400005006F12833A0000803F000080400006006F12833A0000803F000080400007006F12833A0000803F000080400008006F12833A0000803F000080400009006F12833A0000803F00008040000A006F12833A0000803F00008040000B006F12833A0000803F00008040000C006F12833A0000803F00008040000D006F12833A0000803F00008040000E006F12833A0000803F00008040000F006F12833A0000803F000080400010006F12833A0000803F000080400011006F12833A0000803F000080400012006AB4673C0000A0410000803F0113006F12833A0000803F000080400014006F12833A0000803F000080400015006F12833A0000803F000080400016006F12833A0000803F000080400017006F12833A0000803F000080400018006F12833A0000803F000080400019006F12833A0000803F0000804000',X'EE2A3E273EA33EA79FA63EA73EA33E27');
INSERT INTO "measurements" VALUES(1,'2L','T1','2026-09-01 00:00:00.000000',1.48390546673908829689e-01,'unassessed',-99.0,'{"wheel": "2L", "obstacles": ["2L_z is dead."]}',X'',X'');
INSERT INTO "measurements" VALUES(2,'1L','T1','2026-10-01 00:00:00.000000',5.83667821483686566352e-01,'ok',-11.0,'{"wheel": "1L", "rotation_hz": 6.3, "diameter_mm": 835.0, "turns": 200, "runout_mm": 0.1, "runout_interval_mm": [0.09000000000000001, 0.11000000000000001], "smallest_flat_mm": 12.0}',X'01006F12833A0000803F000080400002006F12833A0000803F000080400003006F12833A0000803F000080400004006F12833A0000803F000080400005006F12833A0000803F000080400006006F12833A0000803F000080400007006F12833A0000803F000080400008006F12833A0000803F000080400009006F12833A0000803F00008040000A006F12833A0000803F00008040000B006F12833A0000803F00008040000C006F12833A0000803F00008040000D006F12833A0000803F00008040000E006F12833A0000803F00008040000F006F12833A0000803F000080400010006F12833A0000803F000080400011006F12833A0000803F00008040001200189DB73C0000C0410000803F0113006F12833A0000803F000080400014006F12833A0000803F000080400015006F12833A0000803F000080400016006F12833A0000803F000080400017006F12833A0000803F000080400018006F12833A0000803F000080400019006F12833A0000803F0000804000',X'FD2B3E27BDA53EA781A43EA7BDA53E27');
INSERT INTO "measurements" VALUES(3,'1L','T1','2026-10-31 00:00:00.000000',1.65352223208174109458e-01,'watch',-7.0,'{"wheel": "1L", "rotation_hz": 6.3, "diameter_mm": 835.0, "turns": 200, "runout_mm": 0.1, "runout_interval_mm": [0.09000000000000001, 0.11000000000000001], "smallest_flat_mm": 12.0}',X'01006F12833A0000803F000080400002006F12833A0000803F000080400003006F12833A0000803F000080400004006F12833A0000803F000080400005006F12833A0000803F000080400006006F12833A0000803F000080400007006F12833A0000803F000080400008006F12833A0000803F000080400009006F12833A0000803F00008040000A006F12833A0000803F00008040000B006F12833A0000803F00008040000C006F12833A0000803F00008040000D006F12833A0000803F00008040000E006F12833A0000803F00008040000F006F12833A0000803F000080400010006F12833A0000803F000080400011006F12833A0000803F000080400012000681113D0000E0410000803F0113006F12833A0000803F000080400014006F12833A0000803F000080400015006F12833A0000803F000080400016006F12833A0000803F000080400017006F12833A0000803F000080400018006F12833A0000803F000080400019006F12833A0000803F0000804000',X'D52C3E278CA83EA7969C3EA78CA83E27');
INSERT INTO "measurements" VALUES(4,'1L','T1','2026-11-30 00:00:00.000000',4.6469226200133562088e-01,'watch',-3.0,'{"wheel": "1L", "rotation_hz": 6.3, "diameter_mm": 835.0, "turns": 200, "runout_mm": 0.1, "runout_interval_mm": [0.09000000000000001, 0.11000000000000001], "flats": [{"length_mm": 22.0, "angle_deg": 90.0}], "smallest_flat_mm": 12.0}',X'01006F12833A0000803F000080400002006F12833A0000803F000080400003006F12833A0000803F000080400004006F12833A0000803F000080400005006F12833A0000803F000080400006006F12833A0000803F000080400007006F12833A0000803F000080400008006F12833A0000803F000080400009006F12833A0000803F00008040000A006F12833A0000803F00008040000B006F12833A0000803F00008040000C006F12833A0000803F00008040000D006F12833A0000803F00008040000E006F12833A0000803F00008040000F006F12833A0000803F000080400010006F12833A0000803F000080400011006F12833A0000803F00008040001200BA9B663D000000420000803F0113006F12833A0000803F000080400014006F12833A0000803F000080400015006F12833A0000803F000080400016006F12833A0000803F000080400017006F12833A0000803F000080400018006F12833A0000803F000080400019006F12833A0000803F0000804000',X'2A2E3E2735AB3EA72C243EA735AB3E27');
CREATE TABLE recordings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	vehicle_id TEXT NOT NULL,
	sha256 TEXT NOT NULL,
	file TEXT NOT NULL,
	recorded_at DATETIME NOT NULL,
	odometer_km DOUBLE,
	origin TEXT NOT NULL,
	duration_s DOUBLE NOT NULL,
	rate_hz DOUBLE NOT NULL,
	notes JSON NOT NULL,
	settings_digest TEXT NOT NULL,
	CONSTRAINT recordings_once UNIQUE (sha256, vehicle_id),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (vehicle_id),
	FOREIGN KEY(settings_digest) REFERENCES settings (digest)
);
INSERT INTO "recordings" VALUES(1,'T1','7bb4a16a3d3bcdb200c68f32b8154f222356742e3ab935c50d0726320464ae37','run.csv','2026-09-01 00:00:00.000000',63600.0,'simulated',30.0,2000.0,'[]','e8d356879ccfaedf1d797d270d7c2e82a893c84d7d8f51247c1b5b31d8726b07');
INSERT INTO "recordings" VALUES(2,'T1','4d4912cfba469716661df7abe16b9e3bcd3506fb7e59f6a31b8edca931e488f7','run.csv','2026-10-01 00:00:00.000000',75600.0,'simulated',30.0,2000.0,'[]','e8d356879ccfaedf1d797d270d7c2e82a893c84d7d8f51247c1b5b31d8726b07');
INSERT INTO "recordings" VALUES(3,'T1','a48228779f383a2be21d97cf5df511b3d0bdec31f8636434240580d117bc7530','run.csv','2026-10-31 00:00:00.000000',87600.0,'simulated',30.0,2000.0,'[]','e8d356879ccfaedf1d797d270d7c2e82a893c84d7d8f51247c1b5b31d8726b07');
INSERT INTO "recordings" VALUES(4,'T1','55cc90751747345da3da7f85ce6bbc3c8c3822f9db4d7d7201485c8e9c165da6','run.csv','2026-11-30 00:00:00.000000',99600.0,'simulated',30.0,2000.0,'[]','e8d356879ccfaedf1d797d270d7c2e82a893c84d7d8f51247c1b5b31d8726b07');
CREATE TABLE settings (
	digest TEXT NOT NULL,
	settings TEXT NOT NULL,
	PRIMARY KEY (digest)
);
INSERT INTO "settings" VALUES('e8d356879ccfaedf1d797d270d7c2e82a893c84d7d8f51247c1b5b31d8726b07','{"axlebox": "0.1.0", "setup": {"unit": "g"}, "vehicle": {"calibration": null, "car": {"anti_roll_stiffness": 1500000.0, "axle_modes": [], "body_height": 1.8, "body_roll_radius": 1.25, "bogie_spacing": 12.6, "drive": {"mesh_force": 1500.0, "motor_force": 300.0, "offset": 0.3, "pinion_teeth": 17, "wheel_teeth": 109}, "frame_mass": 2560.0, "frame_pitch_inertia": 1750.0, "frame_roll_inertia": 1050.0, "kind": "metro", "secondary_spacing": 1.88, "secondary_vertical_damping": 30000.0, "secondary_vertical_stiffness": 400000.0, "wheelbase": 2.2}, "format_version": 1, "limits": {"diameter_difference_mm": {"action": 2.0, "source": "Axlebox''s default, after unconfirmed reports of metro practice", "watch": 1.0}, "flat_length_mm": {"action": 40.0, "source": "Axlebox''s default, within the 20-80 mm quoted second-hand for EN 15313", "watch": 20.0}, "lowest_order": 5, "order_level_db": {"action": 35.0, "source": "Axlebox''s default; no public table by order is known", "watch": 25.0}, "runout_mm": {"action": 0.5, "source": "Axlebox''s default, after unconfirmed reports of metro practice", "watch": 0.3}}, "name": "metro", "wheelset": {"axle_load": 110000.0, "box_spacing": 2.0, "contact_spacing": 1.5, "diameter_mm": 840.0, "frame_share_mass": 500.0, "mass": 1420.0, "primary_vertical_damping": 8000.0, "primary_vertical_stiffness": 1700000.0, "roll_inertia": 739.0}}}');
CREATE TABLE turnings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	vehicle_id TEXT NOT NULL,
	axle INTEGER NOT NULL,
	turned_at DATETIME NOT NULL,
	kind TEXT NOT NULL,
	odometer_km DOUBLE,
	note TEXT NOT NULL,
	CONSTRAINT turnings_once UNIQUE (vehicle_id, axle, turned_at),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (vehicle_id)
);
INSERT INTO "turnings" VALUES(1,'T1',2,'2026-11-01 23:59:59.000000','turned',88000.0,'lathe 2');
CREATE TABLE type_limits (
	vehicle_type TEXT NOT NULL,
	limits TEXT NOT NULL,
	PRIMARY KEY (vehicle_type)
);
INSERT INTO "type_limits" VALUES('metro','{"runout_mm":{"watch":0.3,"action":0.5,"source":"Axlebox''s default, after unconfirmed reports of metro practice"},"order_level_db":{"watch":25.0,"action":35.0,"source":"Axlebox''s default; no public table by order is known"},"lowest_order":5,"flat_length_mm":{"watch":20.0,"action":40.0,"source":"Axlebox''s default, within the 20-80 mm quoted second-hand for EN 15313"},"diameter_difference_mm":{"watch":1.0,"action":2.0,"source":"Axlebox''s default, after unconfirmed reports of metro practice"}}');
CREATE TABLE vehicles (
	vehicle_id TEXT NOT NULL,
	vehicle_type TEXT NOT NULL,
	limits TEXT NOT NULL,
	description TEXT NOT NULL,
	PRIMARY KEY (vehicle_id)
);
INSERT INTO "vehicles" VALUES('T1','metro','{"runout_mm":{"watch":0.3,"action":0.5,"source":"Axlebox''s default, after unconfirmed reports of metro practice"},"order_level_db":{"watch":25.0,"action":35.0,"source":"Axlebox''s default; no public table by order is known"},"lowest_order":5,"flat_length_mm":{"watch":20.0,"action":40.0,"source":"Axlebox''s default, within the 20-80 mm quoted second-hand for EN 15313"},"diameter_difference_mm":{"watch":1.0,"action":2.0,"source":"Axlebox''s default, after unconfirmed reports of metro practice"}}','{"format_version":1,"name":"metro","wheelset":{"diameter_mm":840.0,"mass":1420.0,"roll_inertia":739.0,"contact_spacing":1.5,"box_spacing":2.0,"axle_load":110000.0,"primary_vertical_stiffness":1700000.0,"primary_vertical_damping":8000.0,"frame_share_mass":500.0},"limits":{"runout_mm":{"watch":0.3,"action":0.5,"source":"Axlebox''s default, after unconfirmed reports of metro practice"},"order_level_db":{"watch":25.0,"action":35.0,"source":"Axlebox''s default; no public table by order is known"},"lowest_order":5,"flat_length_mm":{"watch":20.0,"action":40.0,"source":"Axlebox''s default, within the 20-80 mm quoted second-hand for EN 15313"},"diameter_difference_mm":{"watch":1.0,"action":2.0,"source":"Axlebox''s default, after unconfirmed reports of metro practice"}},"calibration":null,"car":{"kind":"metro","bogie_spacing":12.6,"wheelbase":2.2,"body_roll_radius":1.25,"body_height":1.8,"frame_mass":2560.0,"frame_pitch_inertia":1750.0,"frame_roll_inertia":1050.0,"secondary_spacing":1.88,"secondary_vertical_stiffness":400000.0,"secondary_vertical_damping":30000.0,"anti_roll_stiffness":1500000.0,"drive":{"wheel_teeth":109,"pinion_teeth":17,"offset":0.3,"mesh_force":1500.0,"motor_force":300.0},"axle_modes":[]}}');
CREATE TABLE wheels (
	vehicle_id TEXT NOT NULL,
	wheel TEXT NOT NULL,
	state TEXT NOT NULL,
	severe BOOLEAN NOT NULL,
	rank DOUBLE NOT NULL,
	assessed_at DATETIME,
	due_on DATE,
	item TEXT NOT NULL,
	PRIMARY KEY (vehicle_id, wheel),
	FOREIGN KEY(vehicle_id) REFERENCES vehicles (vehicle_id)
);
INSERT INTO "wheels" VALUES('T1','1L','watch',0,739978.0,'2026-11-30 00:00:00.000000','2026-12-28','{"vehicle_id":"T1","wheel":"1L","state":"watch","reasons":["Polygon of order 18: 0.056 mm, or 32.0 dB, past the watch limit of 25 dB."],"measurements":4,"assessed_at":"2026-11-30T00:00:00","origin":"simulated","runout_mm":0.1,"dominant_order":18,"dominant_level_db":32.0,"forecasts":[{"quantity":"order 18","limit":"action","date":"2026-12-28","date_interval":["2026-12-11","2027-02-28"],"distance_km":11270.0,"distance_interval_km":[4230.0,35860.0],"odometer_km":110870.0}],"due":{"quantity":"order 18","limit":"action","date":"2026-12-28","date_interval":["2026-12-11","2027-02-28"],"distance_km":11270.0,"distance_interval_km":[4230.0,35860.0],"odometer_km":110870.0},"outlook":"Order 18 reaches its action limit about 2026-12-28 (90%: 2026-12-11 to 2027-02-28), 11,270 km after the last run."}');
INSERT INTO "wheels" VALUES('T1','2L','unassessed',0,1000000000.0,NULL,NULL,'{"vehicle_id":"T1","wheel":"2L","state":"unassessed","reasons":["Nothing has been recorded since the turning on 2026-11-01."],"measurements":0,"turned_at":"2026-11-01T23:59:59","outlook":"No forecast without an assessed run."}');
CREATE TABLE wheelset_measurements (
	recording_id INTEGER NOT NULL,
	axle INTEGER NOT NULL,
	vehicle_id TEXT NOT NULL,
	recorded_at DATETIME NOT NULL,
	difference_mm DOUBLE,
	details TEXT NOT NULL,
	PRIMARY KEY (recording_id, axle),
	FOREIGN KEY(recording_id) REFERENCES recordings (id)
);
INSERT INTO "wheelset_measurements" VALUES(1,1,'T1','2026-09-01 00:00:00.000000',0.2,'{"axle":1,"diameter_difference_mm":0.2,"interval_mm":[-0.3,0.7],"trained_on":"simulated","obstacles":[]}');
CREATE INDEX recordings_by_date ON recordings (vehicle_id, recorded_at);
CREATE INDEX measurements_by_date ON measurements (vehicle_id, wheel, recorded_at, state, lot);
CREATE INDEX wheelset_measurements_by_date ON wheelset_measurements (vehicle_id, axle, recorded_at, difference_mm);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('recordings',4);
INSERT INTO "sqlite_sequence" VALUES('turnings',1);
COMMIT;
