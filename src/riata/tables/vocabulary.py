"""What a column's name suggests that it holds."""

import re
from functools import lru_cache

_SUBJECT = "subject|subj|patient|participant|person|respondent|student|customer|user|animal|sample|specimen|case|record"
_INDIVIDUAL = "subject|subj|patient|participant|person|respondent|student|individual|animal|mouse|rat|donor"
# Names of ids, whether or not the values repeat. Names are matched as lower-case words, so "lipid" is no id.
SUBJECT_ID = re.compile(
    rf"(id|eid|uuid|guid|mrn|seqn|usubjid|ptid|(?:{_SUBJECT}) ?id|subject|patient|participant|编号|序号"
    r"|.*(患者|病人|受试者|样本|病例)(编号|号| ?id)|.*(住院|病案|病历|门诊|学|工|身份证)号)"
)
SOME_ID = re.compile(
    rf"(?!party )(.* )?([pu]?id|identifier)|id( [a-z]+)+"
    rf"|({_SUBJECT}|{_INDIVIDUAL}|child|study|site|family|household|school|cage)id"
    rf"|({_INDIVIDUAL}) ?(no|nr|num|number|code)|.*(编号|序号)|.*[^ -~] ?id|(动物|.?鼠|个体|被试|受访者)号"
)
# Names of codes, which are ids only if they are many.
CODE = re.compile(r".*(编码|代码)")
_PLACE = re.compile(r"\b(code|zip|postcode|fips|icd|site|cent(er|re)|state|county|region|district|type|class)\b|码|号")
COMMENT = re.compile(
    r"\b(comment|remark|note|feedback|description|reason|specify|text)s?\b|备注|说明|意见|建议|描述|评论"
)
_BIRTH = re.compile(r"birth|born|\b(dob|bday|b date|bdate)\b|出生|生日|geburt|naissance|nacimiento")
# Names that are ids only if the values are all different.
SERIAL = re.compile(
    rf"({_SUBJECT}|serial|account|order|ticket|phone|accession|row|obs|sample code|sl|sr|s)"
    r" ?(no|nr|num|number|code|key)"
    r"|unnamed \d+|index level|rownames?|row names?|rowid|identifier|barcode|serial"
)
# Names that are ids only if the values count the rows, perhaps with gaps.
COUNTER = re.compile(rf"{_SUBJECT}|no|nr|num|number|order|index|idx|row|obs|observation|seq|key|code|")
MEASUREMENT = re.compile(
    r"\b(dose|dosage|age|time|year|month|week|day|hour|minute|second|period|temp|temperature|conc|concentration|level"
    r"|population|income|budget|gdp|assets|profit|salary|price|cost|revenue|sales|amount|area|volume"
    r"|depth|distance|length|height|weight|size|count|score|rank|cycle|step|mg|kg|ml|cm)s?\b|剂量|年|月|天|时间|温度|浓度|额|收入|人口|价"
)
_SCALE = re.compile(
    r"\b(age|year|yr|month|hour|minute|time|duration|tenure|seniority|experience|exper|educ|education|schooling|score"
    r"|rating|scale|grade|stage|level|rank|index|item|percent|percentage|pct|pain|severity|satisfaction|ecog|bdi|phq"
    r"|gad|cesd|price|cost|amount|income|distance)s?\b|score|\b[a-z]?educ|years|yrs"
    r"|年龄|年限|年数|工龄|月数|时间|时长|评分|得分|分数|量表|[等分]级|分期|金额|费用"
)
_COUNTED = re.compile(
    r"\b(n|num|number|count|times|per|last|past|visits|admissions|claims|cases|deaths|events)\b|[次人例个件]数|数量"
)


@lru_cache(maxsize=8)
def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", re.sub(r"[_.]\d$", "", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_id_name(name: str) -> bool:
    return any(pattern.fullmatch(words_of(name)) for pattern in (SUBJECT_ID, SOME_ID, CODE, SERIAL))


def is_code_name(name: str) -> bool:
    return is_id_name(name) or bool(_PLACE.search(words_of(name)) or COUNTER.fullmatch(words_of(name)))


def is_measurement_name(name: str) -> bool:
    return bool(MEASUREMENT.search(words_of(name)))


def is_scale_name(name: str) -> bool:
    """Whether it names a score, an age, a length of time or an amount, and not a number of things."""
    return bool(_SCALE.search(words_of(name)) and not _COUNTED.search(words_of(name)))


def is_birth_name(name: str) -> bool:
    return bool(_BIRTH.search(words_of(name)))
