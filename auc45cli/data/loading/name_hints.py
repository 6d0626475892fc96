"""This module says what a column's name suggests about its content. Names only break the ties that values leave."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

# This matches the whole name, as it is written, of a column that identifies each row.
_KEY = re.compile(
    r"(?i:t?id|uid|pid|idx|index|key|row|rownames|no\.?|nr|#|unnamed: \d+|__index_level_\d+__|.*[ _.-](id|key)"
    r"|id[ _.-].*|(row|serial|record|case|sl|s)[ _.]*(no\.?|num|number))|.*[a-z](Id|ID)"
)

# The other patterns match a name's lower-case words, which have no Latin accents and single spaces between them.
# Chinese, Japanese and Korean names often have no spaces, so their patterns match inside a word.
_PEOPLE = "account|acct|client|cust|customer|employee|member|participant|patient|person|student|subject|user"
_THINGS = (
    "card|case|claim|device|invoice|item|merchant|order|policy|product|session|shop|store|terminal|ticket|transaction"
)
_IDENTIFIER = (
    rf"\b(ids?|u?uid|guid|key|identifier|({_PEOPLE}|{_THINGS})(id|key| ?(no|nr|nbr|num|number)))$|^id "
    r"|nummer$|^номер\b|(번호|番号|编号|編號|号码|號碼)$"
    r"|^(psu|upm|ump|conglomerado|hhid)$|\bsampling unit$"  # These name the clusters of a survey's sample.
)
_CODE = (
    r"\b(code|cd|zip|zipcode|postcode|plz|postleitzahl|cep|mcc|codigo|codice|kode?|kodu|код)$"
    r"|^(code|cod|codigo|codice|kode?|код) |(코드|コード|代码|编码)$"
)
# In these names, the code is a program that is being measured.
_SOURCE_CODE = (
    r"\b(lines?|of) code$"
    r"|^code (age|changes?|churn|complexity|count|coverage|len|length|lines?|quality|reviews?|score|size|smells?)\b"
)
# This matches a remark at the end of a name, as in `area code (home)`. The brackets may be full-width ones.
_FINAL_REMARK = re.compile(r"(?<=.)[(\uff08][^(\uff08]*[)\uff09]\s*$")
# These words also occur in the names of counts, such as `number of visits`, so the values must agree with them.
_SERIAL_NUMBER = (
    r"\b(id|no|nr|nbr|num|number|numero|nro|ref|reference|serial|ssn|iban|so|ma|sdt|phone|telephone|tel|mobile|fax"
    rf"|telefon[eo]?|телефон|{_PEOPLE})\b|전화|電話|电话"
)
_PERSON = rf"^({_PEOPLE})( ?(id|key|no|nr|nbr|num|number|name))?$"
_CONTACT = (
    rf"^(({_PEOPLE}|first|last|full|given|family|owner|contact) ?)?(name|surname)$"
    r"|\b(address|addr|street|e ?mail|phone|telephone|adresse|direccion|endereco|indirizzo|dia chi|ho ten|адрес)\b"
    r"|^(numero|hausnummer|house (no|nr|number))$"
    r"|주소|성명|住所|氏名|地址|姓名"
)
_QUANTITY = (
    r"\b(amount|amt|area|assets|balance|budget|bytes|cost|count|debt|income|limit|paid|pay|population|price|profit|rank"
    r"|revenue|salary|sales|size|total|value|volume|wages?|x|y|lat|lon|latitude|longitude|easting|northing|coord"
    r"|usd|eur|vnd|idr|krw|dong|gia|luong|tien|thu nhap|so du|doanh thu|chi phi|han muc|harga|gaji|pendapatan"
    r"|prix|montant|revenu|salaire|precio|preco|ingresos?|renda|salario|monto|importe|saldo|valor"
    r"|цена|доход|сумма|зарплата)\b|(preis|betrag|einkommen|gehalt|umsatz)\b"
    r"|가격|금액|소득|연봉|급여|価格|金額|年収|价格|金额|收入|工资"
)
_DATE = r"\b(date|datetime|timestamp|dob|birthdate|datum|fecha)\b"
_TIME = r"\b(time|timestamp|epoch|seconds|secs)\b"
_TIME_UNIT = (
    r"\b(hours?|hr|hh|minutes?|day|week|month|year|age|stunde|woche|monat|jahr|alter|heure|jour|semaine|mois|annee"
    r"|horas?|minutos?|dia|semana|mes|ano|edad|idade|giorno|mese|anno|jam|bulan|umur|saat|gio|ngay|thang|tuoi"
    r"|час|день|месяц|возраст|시|월|일)\b|[時时月]|年齢|年龄|시간|나이|연령"
)
_DURATION = r"\b(age|tenure)\b"


@dataclass(frozen=True)
class NameHints:
    """A NameHints answers questions about one column's name."""

    name: str

    @cached_property
    def _words(self) -> str:
        """Return a name such as `customerID` or `Thu_nhập` as `customer id` or `thu nhap`."""
        decomposed = unicodedata.normalize("NFKD", self.name.replace("đ", "d").replace("Đ", "D"))
        plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
        return " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))

    def _has(self, pattern: str) -> bool:
        return re.search(pattern, self._words) is not None

    @property
    def is_key(self) -> bool:
        """Return whether the name is that of a row number or a key, such as `Tid` or `Unnamed: 0`."""
        return _KEY.fullmatch(self.name) is not None

    @property
    def is_identifier(self) -> bool:
        """Return whether the name is that of an identifier, such as `customerID` or `order no`."""
        return self._has(_IDENTIFIER)

    @property
    def is_code(self) -> bool:
        """Return whether the name is that of a code, such as `zip`, `reason_code` or `Code postal`."""
        readings = (self, NameHints(_FINAL_REMARK.sub("", self.name)))
        return any(hints._has(_CODE) and not hints._has(_SOURCE_CODE) for hints in readings)

    @property
    def may_be_serial_number(self) -> bool:
        """Return whether the name has a word such as `number` or `phone`."""
        return self._has(_SERIAL_NUMBER)

    @property
    def is_person(self) -> bool:
        """Return whether the column says which person a row is about, as `patient` and `customer_id` do."""
        return self._has(_PERSON)

    @property
    def is_contact_detail(self) -> bool:
        """Return whether the column holds people's names, addresses or phone numbers."""
        return self._has(_CONTACT)

    @property
    def is_quantity(self) -> bool:
        """Return whether the name is that of an amount or a measurement, such as `price`."""
        return self._has(_QUANTITY)

    @property
    def is_date(self) -> bool:
        """Return whether the name is that of a date. A running total, such as `paid_to_date`, is not one."""
        return self._has(_DATE) and ("to", "date") not in pairwise(self._words.split()[1:])

    @property
    def is_time(self) -> bool:
        """Return whether the name has a word such as `time` or `seconds`."""
        return self._has(_TIME)

    @property
    def is_duration(self) -> bool:
        """Return whether the name is that of an age, which may rise with the date and still be a real predictor."""
        return self._has(_DURATION)

    @property
    def counts_time(self) -> bool:
        """Return whether the name has a word such as `hour`, `month` or `age`, and is not that of a code."""
        return self._has(_TIME_UNIT) and not self.is_code and not self.is_identifier
