"""Tables whose cells have types: Parquet files, data frames and `datasets.Dataset`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import InputError, located, require
from teachbench.storage.tables.columns import Record, distinct


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def typed_rows(source: Any) -> Iterator[Record]:
    """Yield each row as a dict of plain Python values, with None for a missing one."""
    import pandas as pd

    if isinstance(source, Path):
        yield from _parquet_rows(source)
    elif isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        names = distinct(map(str, frame.columns))
        for row in frame.itertuples(index=False, name=None):
            yield dict(zip(names, map(_plain, row), strict=True))
    elif hasattr(source, "column_names") and hasattr(source, "to_list"):
        yield from source.to_list()  # This leaves images and sound undecoded.
    elif isinstance(source, dict) and hasattr(source, "column_names"):
        raise InputError(f"it has the splits {', '.join(source)}; give one, as in dataset['train']")
    else:
        raise InputError("give a file's path, a pandas DataFrame or a datasets.Dataset")


def _parquet_rows(path: Path) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    require(path.is_file(), "there is no such file")
    with located("it cannot be read as Parquet", pa.ArrowException, OSError):
        for batch in pq.ParquetFile(path).iter_batches():
            yield from batch.rename_columns(distinct(batch.schema.names)).to_pylist()


def _plain(value: Any) -> Any:
    """Undo what pandas does to cells: it turns lists into arrays, and None into NaN."""
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if type(value).__name__ == "Timestamp":
        return value.to_pydatetime(warn=False)
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    is_missing = type(value).__name__ in ("NAType", "NaTType")
    return None if is_missing or (isinstance(value, float) and value != value) else value
