from types import SimpleNamespace

import pytest

import pipeline
from pipeline import InputError
from tests.builders import command, command_in_process, contents


def problems(shed):
    with pytest.raises(InputError) as caught:
        shed.load()
    return caught.value.problems


def test_every_problem_is_listed_at_once_and_the_last_result_is_untouched(shed):
    before = contents(shed.with_every_kind().run().folder)
    factors = shed.settings["factors"]
    factors["road"]["path"] = "raods.shp"
    factors["rain"]["value"] = "annual"
    factors["rock"]["vlaue"] = factors["rock"].pop("value")
    shed.pins.loc[[11, 19], "x"] = 283_300
    done = command("run", shed.save(), "--out", shed.out)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    for expected in (
        "raods.shp",
        "'annual'",
        "Did you mean 'value'?",
        "S12 and S20",
        "1.8 km outside",
    ):
        assert expected in done.stderr
    assert contents(shed.out) == before


def test_a_missing_dem_does_not_hide_the_other_problems(shed):
    shed.with_every_kind().settings["dem"] = "lost.tif"
    shed.settings["boundary"] = "gone.gpkg"
    shed.settings["factors"]["rain"]["value"] = "annual"
    shed.settings["factors"]["cover"]["value"] = "plants"
    found = problems(shed)
    assert len(found) == 4
    assert all(word in "".join(found) for word in ("lost.tif", "gone.gpkg", "annual", "plants"))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("modles", {}, "Did you mean 'models'"),
        ("models", {"use": ["forest"]}, "'forest' is not a model"),
        ("models", {"use": []}, "models.use"),
        ("validation", {"seed": "one"}, "validation.seed: found 'one'"),
        ("validation", {"stratify_by": "aspcet"}, "Did you mean 'aspect'"),
        ("validation", {"stratify_by": "elevation"}, "is a quantity"),
        ("maps", {"idw": ["rf"]}, "'rf' is not in models.use"),
        ("dem", {"path": "dem.tif", "zunit": "ft"}, "Did you mean 'z_unit'"),
        ("dem", "pins.csv", "pins.csv"),
        ("factors", {}, "lists no factors"),
        ("factors", {"a": {"kind": "slope_clas"}}, "Did you mean 'slope_class'"),
        ("factors", {"a": "elevation"}, "needs a kind"),
        ("factors", {"x": {"kind": "elevation"}}, "Rename the factor"),
        ("factors", {"a": {"kind": "elevation"}, "A": {"kind": "elevation"}}, "same file name"),
        ("factors", {"a": {"kind": "survey", "value": "rate"}}, "the measured value itself"),
        ("pins", {"path": "pins.csv", "value": "rate"}, "pins.crs"),
        ("pins", {"path": "pins.csv", "crs": 3826}, "pins.value is missing"),
    ],
)
def test_a_slip_in_the_settings_is_named(shed, key, value, message):
    shed.settings[key] = value
    (found,) = problems(shed)
    assert message in found


def test_text_where_a_number_belongs(shed):
    shed.pins["rate"] = ["washed out", *shed.pins["rate"][1:]]
    assert "washed out" in problems(shed)[0]


def test_too_few_sites(shed):
    shed.pins = shed.pins.iloc[[*range(9), 0, 1, 2]]
    assert "too few sites" in problems(shed)[0]


def test_blank_and_outside_sites_can_be_left_out_and_are_listed(shed):
    shed.pins.loc[0, "rate"], shed.pins.loc[1, "y"] = None, 2_730_050
    shed.settings["pins"]["outside"] = "skip"
    inputs = shed.load()
    assert len(inputs.sites) == 28
    assert "no measurement: site S1." in inputs.notes[0]
    assert "site S2 lies 50 m outside dem.tif" in inputs.notes[1]


def test_a_windows_path_in_double_quotes(shed):
    shed.save().write_text('dem = "C:\\Users\\dem.tif"\n')
    done = command_in_process("run", shed.folder / "project.toml", "--out", shed.out)
    assert (done.returncode, shed.out.exists()) == (2, False)
    assert "Write paths with / instead" in done.stderr


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("dem = dem.tif", "straight quotes"),
        ("bulk_density = 1,4", "with a point"),
        ('dem\u3000= "a"', "full-width"),
        ("[factors]\n[factors]", "only once"),
        ('dem = "dem.tif"\n[maps]\nboundary = "b.gpkg"', "to the top"),
    ],
)
def test_slips_in_typing_get_their_own_hint(tmp_path, text, hint):
    (tmp_path / "project.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=hint):
        pipeline.check(tmp_path)


def test_notepads_txt_ending_is_noticed(shed):
    shed.save().rename(shed.folder / "project.toml.txt")
    with pytest.raises(InputError, match=r"Rename project\.toml\.txt"):
        pipeline.check(shed.folder)


@pytest.mark.parametrize(
    ("platform", "letters", "is_blamed"),
    [("win32", 240, True), ("win32", 1, False), ("linux", 240, False)],
)
def test_a_path_that_windows_cannot_find_is_blamed_on_its_length(
    shed, monkeypatch, platform, letters, is_blamed
):
    monkeypatch.setattr("pipeline.core.errors.sys", SimpleNamespace(platform=platform))
    shed.settings["pins"]["path"] = f"{'a' * letters}.csv"
    (problem,) = problems(shed)
    assert ("too long for Windows" in problem) == is_blamed


def test_a_drive_that_fails_is_named_without_a_traceback(shed, monkeypatch):
    def fail(path):
        raise OSError(5, "The network name is no longer available", str(path))

    monkeypatch.setattr("pipeline.store.digests.members", fail)
    done = command_in_process("check", shed.save())
    assert done.returncode == 2
    assert "dem.tif: it cannot be used (The network name is no longer available)" in done.stderr
