"""One Spark cluster for all tests, on loopback: two executor processes whose Python lacks fifc."""

import atexit
import os
import shlex
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from support import needs

_PACKAGES = ("dateutil", "numpy", "pandas", "py4j", "pyarrow", "pyspark", "pytz", "six", "tzdata")


def bare_python(folder, site_packages):
    """A Python with what Spark itself needs, and no program on its PATH."""
    packages = folder / "packages"
    packages.mkdir()
    for path in site_packages.iterdir():
        if path.name.startswith(_PACKAGES):
            (packages / path.name).symlink_to(path)
    script = folder / "bare-python"
    python, packages = shlex.quote(sys.executable), shlex.quote(str(packages))
    script.write_text(f'#!/bin/sh\nPATH=/nowhere PYTHONPATH={packages} exec {python} -S -P "$@"\n')
    script.chmod(0o755)
    return script


@cache
def spark():
    needs("java")
    installed = Path(pytest.importorskip("pyspark").__file__).parent
    from pyspark.sql import SparkSession

    # Workers write under SPARK_HOME, so they get one of their own.
    home = Path(tempfile.mkdtemp(prefix="fifc-spark-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(installed / part)
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": str(bare_python(home, installed.parent)),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # quicker to start
    }
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(home),
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
    }
    with mock.patch.dict(os.environ, environment):
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        session = session.getOrCreate()
    atexit.register(session.stop)
    return session


def frame_of(table):
    """Through Parquet, since createDataFrame would put times without a zone in the session's."""
    from pyarrow import parquet

    session = spark()
    path = Path(tempfile.mkdtemp(dir=session.conf.get("spark.local.dir")), "rows.parquet")
    parquet.write_table(table, path)
    return session.read.parquet(str(path))
