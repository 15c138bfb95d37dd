import numpy as np
import pandas as pd
import pytest

import pipeline


def test_a_summer_is_no_years_loss_even_when_its_model_is_applied(shed, tmp_path):
    days = {"2020-05-01": 0, "2020-07-01": 61, "2020-09-01": 123, "2021-09-01": 488}
    sheet = pd.DataFrame({"site": shed.pins["site"], "pin": 1})
    for date, passed in days.items():
        sheet[date] = 50 + shed.pins["rate"] * passed / 365.25
    sheet.to_csv(shed.folder / "sheet.csv", index=False)
    readings = {"path": "sheet.csv", "unit": "mm", "period": ["2020-05-01", "2020-09-01"]}
    del shed.settings["pins"]["value"]
    shed.settings["pins"]["readings"] = readings
    shed.settings["maps"] = {"bulk_density": 1.0}

    run = shed.run()
    assert shed.table("periods")["mean_rate"].tolist() == pytest.approx(
        [shed.pins["rate"].mean()] * 2
    )
    assert np.all(shed.table("pin_rates")["error"] > 0)
    for result in (run, pipeline.apply(shed.out, shed.save(), tmp_path / "applied")):
        found = result.summary.map
        assert str(found.period) == "2020-05-01 to 2020-09-01"
        assert found.tonnes_yr is None
        depth_mm = found.mean_rate * 123 / 365.25
        assert found.tonnes_period == pytest.approx(depth_mm * found.area_km2 * 1000)
        report = (result.folder / "report.html").read_text(encoding="utf-8")
        assert "2020-05-01 to 2020-09-01" in report
        assert "tonnes a year" not in report.lower()
