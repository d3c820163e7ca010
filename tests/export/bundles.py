"""Reads a Superset bundle, and asks of a database what its charts would."""

import json
import zipfile
from pathlib import PurePath


class Bundle:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.text = {PurePath(name): archive.read(name).decode() for name in archive.namelist()}
        self.charts, self.datasets = self._folder("charts"), self._folder("datasets")
        [self.dashboard] = self._folder("dashboards").values()
        [self.database] = self._folder("databases").values()
        self.filters = self.dashboard["metadata"]["native_filter_configuration"]
        self.defaults = {
            one["col"]: one["val"][0]
            for control in self.filters
            for one in control["defaultDataMask"]["extraFormData"].get("filters", ())
        }

    def _folder(self, name):
        found = self.text.items()
        return {path.stem: json.loads(text) for path, text in found if path.parent.name == name}

    def rows(self, database, chart, **chosen):
        """The chart's rows under the filters' defaults, or under the values chosen instead."""
        number = self.dashboard["position"][f"CHART-{chart}"]["meta"]["chartId"]
        applied = {
            one["targets"][0]["column"]["name"]
            for one in self.filters
            if number not in one["scope"]["excluded"]
        }
        values = {key: value for key, value in (self.defaults | chosen).items() if key in applied}
        where = " AND ".join(f"{key} = '{value}'" for key, value in values.items() if value)
        dataset, settings = self.datasets[chart], self.charts[chart]["params"]
        source = f"FROM ({dataset['sql']}) AS virtual_table WHERE {where or 'true'}"
        if columns := settings.get("all_columns"):
            return database.sql(f"SELECT {', '.join(columns)} {source} ORDER BY place, 1")
        point = dataset["metrics"][0]["expression"]
        return database.sql(f"SELECT period, series, {point} {source} GROUP BY 1, 2 ORDER BY 1, 2")
