"""These tests check the Chinese, Japanese, Korean and Vietnamese spellings of dates."""

import unicodedata
from datetime import datetime, timedelta

import pytest

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.training import load_training

DAY = datetime(2020, 2, 11)
AFTERNOON = datetime(2020, 2, 11, 15, 24)
SPELLINGS = {
    "2020년 2월 11일": DAY,
    "2020년02월11일": DAY,
    "2020년 2월 11일 화요일": DAY,
    "2020년 2월 11일 (화)": DAY,
    "2020. 2. 11.": DAY,
    "2020.02.11.": DAY,
    "2020. 2. 11. 오후 3:24:00": AFTERNOON,
    "2020-02-11 오전 12:05:00": datetime(2020, 2, 11, 0, 5),
    "2020년 2월 11일 15시 24분": AFTERNOON,
    "2020년 2월": datetime(2020, 2, 1),
    "2020年2月11日": DAY,
    "2020年2月11号": DAY,
    "2020年2月11日星期二": DAY,
    "2020年2月11日 下午3:24": AFTERNOON,
    "2020/2/11 下午 03:24:00": AFTERNOON,
    "2020年2月11日15時24分": AFTERNOON,
    "2020年2月11日 15:24": AFTERNOON,
    "2020年2月11日 火曜日": DAY,
    unicodedata.normalize("NFD", "2020년 2월 11일"): DAY,
    "\uff12\uff10\uff12\uff10年\uff12月\uff11\uff11日\uff08火\uff09": DAY,
    "令和2年2月11日": DAY,
    "平成元年1月8日": datetime(1989, 1, 8),
    "民國109年2月11日": DAY,
    "ngày 11 tháng 2 năm 2020": DAY,
    "NGÀY 11 THÁNG 02 NĂM 2020": DAY,
    "ngay 11 thang 2 nam 2020": DAY,
    unicodedata.normalize("NFD", "Ngày 11 tháng 2 năm 2020"): DAY,
    "Thứ Ba, 11 tháng 2, 2020": DAY,
    "11 thg 2, 2020": DAY,
    "11 tháng 2 năm 2020 15h24": AFTERNOON,
    "ngày 21/02/2020": datetime(2020, 2, 21),
    "21/02/2020 3:24:00 CH": datetime(2020, 2, 21, 15, 24),
    "Tháng 2 năm 2020": datetime(2020, 2, 1),
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_spelling_is_a_date_that_is_ignored_unless_it_is_kept(write, text):
    path = write("when,k,y\n" + "".join(f'"{text}",{row % 3},{row % 2}\n' for row in range(12)))
    assert load_training(path, {}).schema.ignored == {"when": "dates"}
    days = load_training(path, {"keep": "when"}).data.values[0]
    assert set(days) == {(SPELLINGS[text] - datetime(1970, 1, 1)) / timedelta(days=1)}


@pytest.mark.parametrize("text", ["2020년 2월 30일", "2020年13月1日", "2020年2月11日から", "31 tháng 4 năm 2020"])
def test_an_impossible_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        DateReader(None, ())(text, "dmy")


@pytest.mark.parametrize("template", ["{}年3月", "2020年{}月入学", "{}년 이상", "tháng {}", "1. {}. 3."])
def test_durations_and_labels_are_not_dates(write, template):
    path = write("c,y\n" + "".join(f"{template.format(1 + row % 3)},{row % 2}\n" for row in range(12)))
    assert load_training(path, {}).schema.columns[0].kind != "date"
