import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike import Region
from lookalike.core.text import clean_label, from_spreadsheet, spreadsheet_safe
from lookalike.datasets.given import as_labelled
from lookalike.datasets.labelled import details_of, read_labelled
from lookalike.errors import InputError


@pytest.fixture(autouse=True)
def photos(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.png", "sub/b.png"):
        Image.new("RGB", (200, 100), "red").save(tmp_path / name)


def listed(source, root):
    return [(picture.path.relative_to(root).as_posix(), picture.label) for picture in read_labelled(source)]


def read(folder, text, encoding="utf-8"):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return read_labelled(folder / "list.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label\na.png,007\nsub/b.png,café\n", "utf-8"),
        ("path,label\r\na.png,007\r\nsub\\b.png,café", "utf-8-sig"),
        ("path\tlabel\r\na.png\t007\r\nsub/b.png\tcafé\r\n", "utf-16"),
        ("sep=;\nLabel;File Name\n007;a.png\ncafé;sub/b.png\n", "utf-16-le"),
        ('Defects, week 3\n\n PATH , LABEL ,note\n"a.png", 007 ,"x, y"\n,,\n\nsub/b.png,café\n', "utf-8"),
        ("Defects, week 3\nsub/b.png is new\npath;label;price, EUR\na.png;007;1,5\nsub/b.png;café;2\n", "utf-8"),
        ('"a.png";"007"\n"sub/b.png";"café"\n', "utf-8"),
        ("a.png,007\rsub/b.png,café\r", "utf-8"),
        ("```csv\npath,label\na.png,007\0\nsub/b.png,café\n```\n", "utf-8"),
        ("Our list\n007|a.png\ncafé|sub/b.png\n", "utf-8"),
        (",path,label\n0,a.png,007\n,path,label\n1,sub/b.png,café\n# end\n", "utf-8"),
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    (tmp_path / "list.CSV").write_bytes(text.encode(encoding))
    assert listed(tmp_path / "list.CSV", tmp_path) == [("a.png", "007"), ("sub/b.png", "café")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\na.png,\n", "row 2, has no label"),
        ("path,label\na.png,nuts, small\n", "row 2, has too many cells"),
        ('path,label\na.png,"open\nb.png,nut\n', "row 2, is not valid CSV"),
        ("a.png,nut, hex\nb.png,bolt\n", "row 1, has too many cells"),
        ("Title\n\na.png,\nb.png,bolt\n", "row 3, has no label"),
        ("a.png\nb.png;bolt\n", "row 1, has no label"),
        ("a.png,nut, hex\n", "row 1 is not just a picture and its label"),
        (f"path,label\n\na.png,{'x' * 501}\n", "row 3, cannot be used"),
        ("path,label,x1,y1,x2,y2\na.png,nut,1,2,,4\n", "row 2, has the box"),
        ("path,label,x1,y1,x2,y2\na.png,nut,300,2,400,40\n", "row 2, .* outside the picture"),
        ('path,label,bbox\na.png,nut,"[1, 2, 30, 40]"\n', "two corners"),
        ("path,label,width,height,x1,y1,x2,y2\na.png,nut,100,200,1,2,30,40\n", "row 2, .*EXIF rotation"),
        ("path,label\na\0b.png,nut", "is not text"),
        ("path,label,x,y,radius\na.png,nut,50,50,9\n", '"x", "y", "radius", which do not make a box'),
        ("path,label,cx,cy,w,h,angle\na.png,nut,50,50,9,20,1.2\n", "how a box is turned"),
        ("path,label,x,y,w,h\na.png,nut,0.7,0.7,0.5,0.5\n", 'Name a centre "cx"'),
        ("path,label,x1,y1,x2,y2\na.png,nut,90,50,20,20\n", "ends before it starts"),
        ("path,label,polygon\na.png,nut,1 2 30 2 30 40\n", "or an outline"),
        ('image,label\na.png,"[{""x"": 5, ""y"": 9}]"\n', '"label", which may hold'),
        ("path;label;x1;y1;x2;y2\na.png;nut;1.010;2,5;30;40\n", "thousands separators"),
        ('path,label,x1,y1,x2,y2\na.png,nut,"1,010",2,30,40\n', "thousands separators"),
        ("x,y,z\na.png,1,2\n", "no columns named"),
        ("path,label\n", "a header, but no rows"),
        ("", "no columns named"),
    ],
)
def test_an_ambiguous_list_names_the_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "list.csv")


@pytest.mark.parametrize("label", ["болт", "猫", "€5", "M8×20", "é", "Größe", "ネジ", "برغي", "½″"])
def test_utf_8_is_always_read_as_utf_8(tmp_path, caplog, label):
    assert read(tmp_path, f"path,label\na.png,{label}")[0].label == label
    assert not caplog.text


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "€5 café"), ("cp1251", "болт"), ("shift_jis", "ネジ")])
def test_a_code_page_is_never_guessed(tmp_path, encoding, label):
    with pytest.raises(InputError, match=r"line 3, .*Windows-1252.*CSV UTF-8"):
        read(tmp_path, f"path,label\na.png,nut\na.png,{label}", encoding)


@given(st.text("'-=\\\\tnxu0 \t\n\x1b\u202b\udc80é"))
def test_a_cell_is_inert_and_comes_back(text):
    cell = spreadsheet_safe(text)
    assert cell.isprintable() and not cell.lstrip().startswith(("=", "-"))
    assert from_spreadsheet(cell) == text


@given(st.lists(st.text().filter(str.strip), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_labels_survive_a_list(tmp_path_factory, labels, separator):
    labels, written = [clean_label(label) for label in labels], io.StringIO()
    rows = [("path", "label"), *(("a.png", spreadsheet_safe(label)) for label in labels)]
    csv.writer(written, delimiter=separator).writerows(rows)
    assert [picture.label for picture in read(tmp_path_factory.getbasetemp(), written.getvalue())] == labels


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("left;top;right;bottom", "20;10;120;60"),
        ("X Min;Y Min;X Max;Y Max", "20,2;9,9;120.0;60"),
        ("x;y;w;h", "20;10;100;50"),
        ("cx;cy;width;height", "0.35;0.35;0.5;0.5"),
        ("x1;y1;x2;y2", "10%;10%;60%;60%"),
        ("bbox_x;bbox_y;bbox_w;bbox_h", "20;10;100;50"),
        ("left;top;w;h", "20px;10px;100.;5e1"),
        ("center_x;center_y;width;height", "70;35;100;50"),
        ("X Centre;Y Centre;W;H", "70;35;100;50"),
        ("width;height;x;y;w;h", "400;200;40;20;200;100"),
        ("Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2", "200;100;20;10;120;60"),
        ("XMin;XMax;YMin;YMax", "0.1;0.6;0.1;0.6"),
        ("x1;y1;x2;y2;x3;y3;x4;y4", "70;10;120;30;70;60;20;30"),
        ("x1;y1;x2;y2;width;height", "200;100;1\xa0200;600;2\xa0000;1\xa0000"),
        ("x1;y1;x2;y2", "20,125;9,9;120;60"),
        ("box", "[20, 10, 120, 60]"),
        ("width;height;xmin;ymin;xmax;ymax", "400;200;40;20;240;120"),
        ("bbox_x;bbox_y;bbox_width;bbox_height;image_width;image_height", "20;10;100;50;200;100"),
    ],
)
def test_box_columns_give_the_box(tmp_path, header, cells):
    boxed, whole = read(tmp_path, f"path;label;{header}\na.png;nut;{cells}\nsub/b.png;nut\n")
    assert (boxed.image.box, boxed.details, whole.image) == ((20, 10, 120, 60), {}, tmp_path / "sub/b.png")


def test_other_columns_are_details_unless_a_labels_rows_disagree(tmp_path, caplog):
    text = """path,label,SKU,price,box,width,height,note
        a.png,nut,007,1.50,B12,30,40,"two
        lines"
        sub/b.png,nut,,1.60,B12
        a.png,bolt,008,2"""
    assert details_of(read(tmp_path, text)) == {
        "nut": {"SKU": "007", "box": "B12", "width": "30", "height": "40", "note": "two\n        lines"},
        "bolt": {"SKU": "008", "price": "2"},
    }
    assert '"price" is not kept as a detail of 1 label' in caplog.text and "rows 2 and 3" in caplog.text


def test_a_first_picture_with_no_suffix_is_no_title(tmp_path):
    (tmp_path / "a.png").rename(tmp_path / "scan")
    assert [picture.label for picture in read(tmp_path, "Week 3,\nscan,nut\nsub/b.png,bolt\n")] == ["nut", "bolt"]


def test_pairs_in_memory_may_hold_boxes(tmp_path):
    region = Region(tmp_path / "a.png", (1, 2, 30, 40))
    assert [picture.image for picture in as_labelled([("nut", region), ("nut", region.image)])] == [
        region,
        region.image,
    ]
    with pytest.raises(InputError, match="path first"):
        as_labelled([(region.image, "nut")])


def test_corrected_results_are_a_list_without_details(tmp_path):
    (picture,) = read(tmp_path, "path,label,confidence,best_candidate,error\na.png,'-5mm,0.9,nut,\n")
    assert (picture.label, picture.details) == ("-5mm", {})
