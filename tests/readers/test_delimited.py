import csv
import gzip
import io
import random

import polars as pl
import pytest

import prehospital
from prehospital.errors import InputError
from prehospital.readers import files
from prehospital.readers.delimited import parsing, read_delimited
from prehospital.readers.delimited.rows import take_rows
from prehospital.readers.files import File

CLEAN = "id,site,spo2\n00123,Zürich, 95% \n2,NA,\n"
TABLE = {"id": ["00123", "2"], "site": ["Zürich", "NA"], "spo2": [" 95% ", None]}


@pytest.fixture(params=["in one batch", "a few lines a batch"])
def read(request, tmp_path, monkeypatch):
    if request.param != "in one batch":
        monkeypatch.setattr(files, "_BLOCK", 12)
        monkeypatch.setattr(parsing, "_BATCH_BYTES", 1)

    def read(content, encoding=None):
        path = tmp_path / "runs [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        frame = pl.concat(read_delimited(File(path), encoding))
        assert set(frame.dtypes) == {pl.String}
        return frame.to_dict(as_series=False)

    return read


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_dialects(read, separator, newline):
    assert read(CLEAN.replace(",", separator).replace("\n", newline)) == TABLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read(CLEAN.encode(encoding)) == TABLE


def test_valid_utf8_is_never_taken_for_cp1252(read):
    assert read("site\nZürich\nSpO₂\n") == {"site": ["Zürich", "SpO₂"]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.rstrip("\n"),
        CLEAN.replace("\n2", '\n\r"2"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\ufeffsep=^\r\n" + CLEAN.replace(",", "^"),
        "\n,,\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,\n , ,\n"),
        CLEAN + "  \n,,,,,\n",
        CLEAN.replace("\n", ",,\n"),
        '"id","site","spo2"\n"00123","Zürich"," 95% "\n"2","NA",""',
    ],
)
def test_same_table_without_a_word(read, content, capsys):
    assert read(content) == TABLE
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    "title",
    [
        "Registry\n",
        "\ufeffRegistry,,\n,,\n",
        ",Registry,\n",
        "Registry, 2020\n\n",
        "# Registry, all sites, 2020\n# by hand\n",
        "Registry; all | sites\nExported:,2020-01-01,\n",
        '"Registry\nof 2020",,\n',
        'Registry 5"\r',
    ],
)
def test_titles_are_skipped_and_named(read, title, capsys):
    assert read(title + CLEAN) == TABLE
    assert "Registry" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "table"),
    [
        (",sex\na,male\n", {"": ["a"], "sex": ["male"]}),
        ('"","age"\n"1",40\n', {"": ["1"], "age": ["40"]}),
        ("#,name\nA,bob\n", {"#": ["A"], "name": ["bob"]}),
        ("# id, age\n1, 40\n", {"# id": ["1"], " age": [" 40"]}),
        ("age,\n40,x\n", {"age": ["40"], "": ["x"]}),
        ("id,2020\n1,2\n", {"id": ["1"], "2020": ["2"]}),
        ("^a.*$,*\n1,2\n", {"^a.*$": ["1"], "*": ["2"]}),
        ("1,0\na,b\n", {"1": ["a"], "0": ["b"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("age", {"age": []}),
        ("Age, y;Temp, C\n1,5;36,6\n", {"Age, y": ["1,5"], "Temp, C": ["36,6"]}),
        ("id,drugs\n1,a|b\n2,c|d\n", {"id": ["1", "2"], "drugs": ["a|b", "c|d"]}),
        ("note\nfall\na;b\n", {"note": ["fall", "a;b"]}),
        ('a,b\n"x, ""y""\r\nz",1\n', {"a": ['x, "y"\r\nz'], "b": ["1"]}),
        ("a,b\n5'11\",1\n6'0\",\n", {"a": ["5'11\"", "6'0\""], "b": ["1", None]}),
        ('a,b\n"Big" Jim,"x,y"\n', {"a": ['"Big" Jim'], "b": ["x,y"]}),
        ('a,b\n1,"said "ow" twice"\n', {"a": ["1"], "b": ['"said "ow" twice"']}),
    ],
)
def test_awkward_tables(read, content, table):
    assert read(content) == table


def test_a_last_row_of_totals_is_skipped_and_named(read, capsys):
    assert read("id,spo2\na,45\nb,50\nTotal,95\n") == {"id": ["a", "b"], "spo2": ["45", "50"]}
    assert "Total 95" in capsys.readouterr().err
    assert read(CLEAN + "Total,Bern,95\n")["id"] == ["00123", "2", "Total"]
    assert read("plan,gcs\nTotal,15\nPartial,15\nTotal,3\n")["gcs"] == ["15", "15", "3"]


def test_one_column_keeps_missing_patients(read, capsys):
    assert read('age\n40\n\n50\n""\n\n') == {"age": ["40", None, "50", None]}
    assert "1 empty line" in capsys.readouterr().err


def test_rows_swallowed_by_ditto_marks_are_reported(read, capsys):
    read('id,site,age\n1,North,40\n2,",50\n3,",60\n')
    assert "'site' seem to hold whole rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n ,,\n", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0), "binary"),
        (CLEAN + "\0" * 9, "binary"),
        ("a,b,a,b,c\n1,2,3,4,5\n", "line 1: the header has 'a', 'b' more than once"),
        ("a,,\n1,2,3\n", "columns 2, 3 have values but no name"),
        (CLEAN + CLEAN, "line 4: the header appears again"),
        (CLEAN + "\ufeff" + CLEAN, "line 4: the header appears again"),
        (CLEAN + "site,id,spo2\n", "line 4: the header appears again"),
        (CLEAN + '\ufeff"site","id","spo2"\n', "line 4: the header appears again"),
        (CLEAN + "Site, ID, SpO2\n", "line 4: the header appears again"),
        (",a\n0,1\n,a\n", "line 3: the header appears again"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2: a quote"),
        ('a,b\n1,2\n3,"x', "line 3: a quote"),
        ('a,"b\n1,2\n', "line 1: a quote"),
        (CLEAN + "3,Be", "line 4: 2 cells, but the header on line 1 has 3"),
        (CLEAN + "3,a,b,\n", "line 4: 4 cells"),
        ('a,b,c\n"x\ny",2,3\n"1,2",3\n', "line 4: 2 cells"),
        ("a,b,c\n1,2\n1,2,3,", "line 2: 2 cells"),
        ('a,b,c\n1,2\n1,2,"x\ny",', "line 2: 2 cells"),
        ("a;b;c\n1;2\n3;4\n", "line 2: 2 cells"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2: 3 cells"),
        ("temp\n36,5\n37,1\n", "line 2: 2 cells"),
        ("note\nfall\nhip, left\n", "line 3: 2 cells"),
    ],
)
def test_faults_name_file_and_place(read, content, message):
    with pytest.raises(InputError, match=rf"runs \[1\]\.csv.*{message}"):
        read(content)


def test_a_late_fault_is_named_without_reading_the_rows_above_it(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 50)
    slowly = []
    monkeypatch.setattr(parsing, "take_rows", lambda text, header: slowly.append(text.line) or take_rows(text, header))
    with pytest.raises(InputError, match="line 603: 1 cell,"):
        read("Title\na,b\n" + '1,"x\ny"\n' * 300 + "1\n1,2,3\n")
    assert min(slowly) > 570


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        prehospital.read(tmp_path / "none.csv")
    with pytest.raises(InputError, match="is a folder"):
        prehospital.read(tmp_path)


def test_utf8_is_recognised_in_a_block_that_ends_inside_a_character(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 10)
    assert read("a,b\r" + "ü,ü\r" * 9) == {"a": ["ü"] * 9, "b": ["ü"] * 9}


def test_a_long_narrative_beside_a_stray_quote(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 1 << 20)
    story = "fell\n" * 30_000
    assert read(f'a,b\n1,5" cut\n2,"{story}"\n')["b"] == ['5" cut', story]


def test_encoding_override(read):
    content = "site\nŁódź\n".encode("cp1250")
    assert read(content, "cp1250") == {"site": ["Łódź"]}
    with pytest.raises(InputError, match=r"line 2.*--encoding"):
        read(content, "utf-8")
    with pytest.raises(InputError, match="not known"):
        read(content, "klingon")


@pytest.mark.parametrize("seed", range(6))
def test_regular_files_need_no_slow_path_and_a_short_row_is_caught(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(files, "_BLOCK", rng.choice([50, 70, 500]))
    rows = [[str(i), *("".join(rng.choices('ab,"\n é', k=rng.randrange(9))) for _ in "bc")] for i in range(40)]

    def written():
        out = io.StringIO()
        csv.writer(out, lineterminator=rng.choice(["\n", "\r\n"])).writerows([["Title"], "abc", *rows, []])
        return out.getvalue()

    with monkeypatch.context() as patch:
        patch.delattr(parsing, "_read_carefully")
        assert read(written()) == {name: [row[i] or None for row in rows] for i, name in enumerate("abc")}
    rng.choice(rows).pop()
    with pytest.raises(InputError, match="2 cells"):
        read(written())
