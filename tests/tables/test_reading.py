import json
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

from agentcf.errors import DataError
from agentcf.tables import read_table

CLEAN = "stone size,dose,cured\nsmall,0.5,1\nlarge,1200.25,0\nCafé,-3,1\nsmall,,1\n"
CELLS = {"stone size": ["small", "large", "Café", "small"], "dose": [0.5, 1200.25, -3, None], "cured": [1, 0, 1, 1]}
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def cells(table):
    return {name: column.tolist() for name, column in table.columns.items()}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, wanted=None, name="trial.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, wanted)

    return write_and_read


def test_a_column_is_its_sorted_values_and_a_code_for_each_row(read):
    table = read(CLEAN)
    size, dose = table.columns["stone size"], table.columns["dose"]
    assert (table.name, table.rows, table.header) == ("trial.csv", 4, ("stone size", "dose", "cured"))
    assert (size.is_text, size.values.tolist(), size.codes.tolist()) == (True, ["Café", "large", "small"], [2, 1, 0, 2])
    assert (dose.values.dtype, dose.values.tolist(), dose.codes.tolist()) == ("f8", [-3, 0.5, 1200.25], [1, 2, 0, -1])


SAVED = {
    "byte order mark and mixed line ends": "\ufeff" + CLEAN.replace("\n", "\r\n", 2).replace("0\n", "0\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "separator line": "sep=;\n" + SEMICOLONS,
    "aligned": CLEAN.replace(",", " ,   ").replace("0.5", '"0.5"'),
    "empty rows": CLEAN.replace("\n", "\n\n , ,\n  \n"),
    "separators at line ends": CLEAN.replace("\n", ",\n"),
    "title": "Kidney stones,,\n,,\n" + CLEAN,
    "remarks": "# Exported on Monday, at noon\n" + CLEAN,
    "totals below": CLEAN + "Total,1197.75,3\n",
    "totals above": f"{HEADER}\nTotal,,3\n{BODY}",
    "header repeated": CLEAN.replace("Café", f"{HEADER}\nCafé"),
    "typography": CLEAN.replace("é", "e\u0301").replace("-", "\u2212").replace(",,", ",N/A,"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert cells(read(content)) == CELLS


REFUSED = {
    "short row": (CLEAN.replace("large,", ""), r"line 3: .* has 2 cells, but the header on line 1 names 3"),
    "long row": (CLEAN.replace("1200", "1,200"), r"line 3: .* has 4 cells"),
    "very long row": (CLEAN + "a,1,2,,,,,,3\n", r"line 6: .* has 9 cells"),
    "open quote": (CLEAN.replace(",0\n", ',"0\n'), "line 3: a quoted cell is not closed"),
    "open quote among semicolons": (SEMICOLONS.replace(";0\n", ';"0\n'), "line 3: a quoted cell is not closed"),
    "text after a quote": (CLEAN.replace("large", '"very" large'), "line 3: a quoted cell"),
    "wrong total": (CLEAN + "Total,5,3\n", "`Total,5,3`, looks like a summary"),
    "total by chance": ("kind,cured\npartial,1\npartial,0\ntotal,1\n", "looks like a summary"),
    "unlabelled total": (CLEAN + ",1197.75,3\n", "looks like a summary"),
    "footnote": (CLEAN + "Source: the clinic,,\nIn confidence,,\n", "summary or a note"),
    "units": (f"{HEADER}\n,mg,\n{BODY}", "line 2: `,mg,` looks like units"),
    "no header": ("0,1\n1,1\n", "line 1: `0,1` looks like data, not a header"),
    "half a header": ("kind,,\nsmall,1,0\nlarge,0,0\n", "line 2: `small,1,0` looks like data"),
    "thousands or decimals": ("x;y\n1.234;1\n2.500;0\n", "`1.234` could be 1.234 or 1234"),
    "decimals beside a version": ("x;version\n1,234;1.2\n2,500;1.3\n", "`1,234` could be 1234 or 1.234"),
    "two of a name": ("x,x\n1,0\n", r"columns 1 \(`x`\) and 2 \(`x`\)"),
    "header only": (HEADER, "no rows of data"),
    "empty": ("", "is empty"),
    "latin-1": (CLEAN.encode("latin-1"), "not UTF-8"),
    "utf-16": ("x,y\n1,0\n".encode("utf-16-le"), "not UTF-8"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_an_ambiguous_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(DataError, match=f"^trial.csv.*{cause}"):
        read(content)


def test_rows_that_resemble_summaries_or_titles_are_kept(read):
    table = read("rating,score,note\nAverage,,\nGood,2,x\nGood,1,\nAverage,3,\n")
    assert cells(table)["score"] == [None, 2, 1, 3]
    assert cells(read("left,right\nleft,right\nleft,left\n"))["right"] == ["right", "left"]


def test_text_stays_as_written(read):
    table = read('ok,code,id,note\nTRUE,007,9007199254740993,NA\n no ,7,9007199254740992,"a,\n""b"""\n')
    assert cells(table) == {
        "ok": ["TRUE", "no"],
        "code": ["007", "7"],
        "id": ["9007199254740993", "9007199254740992"],
        "note": ["NA", 'a,\n"b"'],
    }
    assert table.numbers("code").tolist() == [7, 7]


def test_the_rest_of_the_file_settles_the_decimal_sign(read):
    assert cells(read("x;y;z\n1,234;0,5;1.234\n")) == {"x": [1.234], "y": [0.5], "z": [1234]}
    assert cells(read('x,y,z\n1.234,0.5,"1,234"\n')) == {"x": [1.234], "y": [0.5], "z": [1234]}


def test_decimal_commas_are_not_taken_for_separators(read):
    assert cells(read("weight, kg;y\n1,5;0\n2,5;1\n")) == {"weight, kg": [1.5, 2.5], "y": [0, 1]}
    assert cells(read("Report, 2024, final\nx;y\n1,5;0,5\n2,5;1,5\n", ["y"])) == {"y": [0.5, 1.5]}
    assert cells(read("x,y\n1,a\n2,b;y\n", ["x", "y"])) == {"x": [1, 2], "y": ["a", "b;y"]}
    assert cells(read("Runs\ntags,y\n" + "a|b|c,1\n" * 60, ["y"])) == {"y": [1] * 60}
    assert cells(read("tags,y\na;b,1\nc;d,0\n", ["tags", "y"])) == {"tags": ["a;b", "c;d"], "y": [1, 0]}


def test_a_file_of_one_column_or_of_thousands_is_read(read):
    assert cells(read("x\na|b\nc\n")) == {"x": ["a|b", "c"]}
    wide = "|".join(f"question_number_{at}" for at in range(3000)) + "\n" + ("|".join("7" * 3000) + "\n") * 2
    assert cells(read(wide, ["question_number_2999"])) == {"question_number_2999": [7, 7]}


def test_wanted_names_match_loosely_and_find_the_header(read):
    table = read("Site,Leeds,2024\nBy,Ann,Bo\n" + CLEAN.upper(), ["stone_size", "cured", "age"])
    assert cells(table) == {"stone_size": ["SMALL", "LARGE", "CAFÉ", "SMALL"], "cured": [1, 0, 1, 1]}
    assert cells(read_table(table, ["Cured"])) == {"Cured": [1, 0, 1, 1]}
    with pytest.raises(DataError, match=r"no column `age`\. Its columns are `STONE SIZE`, `DOSE`, `CURED`"):
        table.column("age")


def test_an_exact_name_wins_and_rivals_are_refused():
    assert cells(read_table({"X": [1], "x": [2]}, ["x"])) == {"x": [2]}
    assert cells(read_table({"X": [1]}, ["x", "X"])) == {"X": [1]}
    with pytest.raises(DataError, match="could both be `a_b`"):
        read_table({"a b": [1], "A-B": [2]}, ["a_b"])
    with pytest.raises(DataError, match="could be `Ab` or `aB`"):
        read_table({"ab": [1]}, ["Ab", "aB"])


def test_numbers_names_the_cell_that_is_not_one(read):
    with pytest.raises(DataError, match=r"data row 3: column `dose` must hold numbers, but has the text `#DIV/0!`"):
        read(CLEAN.replace("-3", "#DIV/0!")).numbers("dose")


def test_a_path_is_never_a_pattern_or_an_address(read, tmp_path):
    read("x\n1\n", name="a.csv")
    assert cells(read("x\n2\n", name="[a]'.csv")) == {"x": [2]}
    for path in (tmp_path / "*.csv", "s3://bucket/a.csv"):
        with pytest.raises(DataError, match="does not exist"):
            read_table(path)
    with pytest.raises(DataError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(DataError, match="is a workbook"):
        read(b"PK", name="a.XLSX")


RECORDS = [
    {"ok": True, "n": 1, "N": 5, "id": "12", "a/b": {"k": [1]}, "day": "2024-01-02"},
    {"n": None, "ok": False, "id": "13", "late": 0.5},
]


@pytest.mark.parametrize("content", ["\n\n".join(map(json.dumps, RECORDS)), json.dumps(RECORDS, indent=1)])
def test_json_values_keep_their_types(read, content):
    assert cells(read("\ufeff" + content, name="runs.JSONL")) == {
        "ok": ["true", "false"],
        "n": [1, None],
        "N": [5, None],
        "id": ["12", "13"],
        "a/b": ['{"k":[1]}', None],
        "day": ["2024-01-02", None],
        "late": [None, 0.5],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"x": 1}\n\n{"x": ', "line 3: this is not JSON"),
        ('{"x": 1}\n[1]\n', "record 2: this is not an object"),
        ('{"x": 1, "x": 0}\n', "`x` is there twice"),
        ('{"x": [1, 0], "y": [0, 0]}', "one object of lists"),
    ],
)
def test_bad_json_lines_are_refused(read, content, cause):
    with pytest.raises(DataError, match=cause):
        read(content, name="runs.jsonl")


def test_parquet_values_keep_their_types(read, tmp_path):
    rows = "(true, {'k': 1}, 0.7::float, 1.50, 3, '1', 9007199254740993), (null, null, null, 2.25, null, ' b', 1)"
    duckdb.sql(f"from (values {rows}) t(ok, extra, score, price, n, label, id)").to_parquet(str(tmp_path / "t.parquet"))
    assert cells(read_table(tmp_path / "t.parquet")) == {
        "ok": ["true", None],
        "extra": ['{"k":1}', None],
        "score": [0.7, None],
        "price": [1.5, 2.25],
        "n": [3, None],
        "label": ["1", "b"],
        "id": ["9007199254740993", "1"],
    }
    with pytest.raises(DataError, match="not a Parquet file"):
        read(CLEAN, name="t.parquet")


def test_frames_and_dicts_read_as_the_file_does():
    assert cells(read_table(CELLS)) == CELLS
    assert cells(read_table(pd.DataFrame(CELLS))) == CELLS
    assert cells(read_table(pd.DataFrame(CELLS).convert_dtypes().set_index("stone size"))) == CELLS


def test_frame_values_keep_their_types():
    frame = pd.DataFrame(
        {
            "ok": pd.array([True, None]),
            "group": pd.Categorical(["b", None]),
            "score": np.array([0.7, np.nan], np.float32),
            "id": pd.array([2**53 + 1, None]),
            "price": [Decimal("1.5"), None],
            "options": [["a", "b"], None],
        }
    )
    assert {name: values[0] for name, values in cells(read_table(frame)).items() if values[1] is None} == {
        "ok": "true",
        "group": "b",
        "score": 0.7,
        "id": "9007199254740993",
        "price": 1.5,
        "options": '["a","b"]',
    }


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"x": [1], "y": [1, 0]}, "1 values in `x` but 2 in `y`"),
        ({"x": 1}, "not a list"),
        ({"x": [1, float("inf")]}, "row 2 is infinite"),
        (7, "cannot be read from"),
    ],
)
def test_what_is_not_a_table_is_refused(source, cause):
    with pytest.raises(DataError, match=cause):
        read_table(source)


def test_a_parquet_file_with_a_garbled_name_is_refused(read, tmp_path):
    duckdb.sql("select 1 as price").to_parquet(str(tmp_path / "t.parquet"))
    with pytest.raises(DataError, match="damaged"):
        read((tmp_path / "t.parquet").read_bytes().replace(b"price", b"pri\xffe"), name="t.parquet")
