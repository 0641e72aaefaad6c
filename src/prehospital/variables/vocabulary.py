"""Every variable that the product knows by name."""

from prehospital.variables.variable import Role, Variable

_PER_MINUTE = {r"bpm|1?/ ?min|per min(ute)?|(beats|breaths)( ?/ ?| per )min(ute)?": 1.0}


def _spellings(**words_by_level: str) -> dict[str, str | None]:
    return {word: level for level, words in words_by_level.items() for word in words.split(", ")}


def _gcs(name: str, label: str, minimum: int, maximum: int, *headers: str) -> Variable:
    tubed = [f"{score}t" for score in range(1, 12)]  # "10T": a tube stands in for the verbal score
    untestable = frozenset(["nt", "t", "vt", "not testable", "untestable", "intubated", *tubed])
    return Variable(
        name, label, "number", minimum=minimum, maximum=maximum, whole=True,
        untestable=untestable, units={f"/ ?{maximum}": 1}, headers=headers,
    )  # fmt: skip


def _yes_no(name: str, label: str, role: Role, *headers: str, **words_by_level: str) -> Variable:
    return Variable(name, label, "yes_no", role, spellings=_spellings(**words_by_level), headers=headers)


# fmt: off
_DECLARED = (
    Variable(
        "age", "Age", "number", unit="years", minimum=0, maximum=120,
        units={r"y|yo|y/o|yrs?|years?( old)?": 1, r"mos?|mths?|months?": 1 / 12, r"weeks?": 7 / 365.25,
               r"d|days?": 1 / 365.25, r"h|hrs?|hours?": 1 / 8766, r"mins?|minutes?": 1 / 525960},
        bounds={r"(90 ?\+|> ?89|(>=|≥) ?90|over 89|90 (or|and) (over|older))( ?(y|yrs?|years?))?": 90.0,
                r"(< ?|under )([1-9]|1[0-8])( ?(y|yrs?|years?))?": 0.0},
        headers=("patient age", "age years", "age yrs", "age in years"),
    ),
    Variable(
        "sex", "Sex", "levels", levels=("female", "male"), headers=("gender", "patient sex"),
        spellings=_spellings(female="f, woman", male="m, man") | {"u": None},
    ),
    Variable(
        "sbp", "Systolic blood pressure", "number", unit="mmHg", minimum=0, maximum=350,
        units={r"mm ?hg": 1, r"/ ?(\d+|p|palp\w*)( ?mm ?hg)?|p|palp\w*": 1},
        headers=("systolic", "systolic bp", "sys bp", "bp systolic", "bp", "blood pressure"),
    ),
    Variable(
        "pulse", "Pulse rate", "number", unit="/min", minimum=0, maximum=300, units=_PER_MINUTE,
        headers=("hr", "heart rate"),
    ),
    Variable(
        "resp_rate", "Respiratory rate", "number", unit="/min", minimum=0, maximum=120, units=_PER_MINUTE,
        headers=("rr", "resp", "respirations", "respiration rate"),
    ),
    Variable(
        "spo2", "Oxygen saturation", "number", unit="%", minimum=0, maximum=100, percent=True,
        units={"%|percent": 1, r"%? ?(on )?(ra|room air)": 1},
        headers=("pulse ox", "pulse oximetry", "o2 sat", "o2 saturation", "sao2", "saturation", "sats",
                 "oxysat"),
    ),
    _gcs("gcs", "Glasgow Coma Scale", 3, 15, "gcs total", "total gcs", "gcs tot", "gcs score"),
    _gcs("gcs_eye", "GCS eye", 1, 4, "gcs e"),
    _gcs("gcs_verbal", "GCS verbal", 1, 5, "gcs v", "gcs verb"),
    _gcs("gcs_motor", "GCS motor", 1, 6, "gcs m", "gcs mot"),
    _yes_no("follows_commands", "Follows commands", "arrival", "obeys commands"),
    Variable(
        "mechanism", "Mechanism", "levels", levels=("blunt", "penetrating", "burn", "other"),
        spellings=_spellings(penetrating="blunt and penetrating", burn="burns", other="other/unspecified"),
        headers=("injury type", "trauma type", "type of trauma", "mechanism of injury"),
    ),
    Variable("iss", "Injury Severity Score", "number", "hospital", minimum=0, maximum=75, whole=True),
    Variable(
        "response_time", "Time to EMS arrival", "number", unit="min", minimum=0, maximum=240,
        units={r"mins?|minutes?": 1, r"s|secs?|seconds?": 1 / 60, r"h?h:mm:ss": 1}, clock=True,
        headers=("response minutes", "response interval", "response time min"),
    ),
    Variable(
        "rhythm", "First rhythm", "levels", levels=("vf", "vt", "pea", "asystole"),
        broad_levels={"shockable": ("vf", "vt"), "non_shockable": ("pea", "asystole")},
        spellings=_spellings(
            vf="ventricular fibrillation, vfib", vt="ventricular tachycardia, pvt, pulseless vt",
            pea="pulseless electrical activity", shockable="vf/vt, unknown shockable",
            non_shockable="nonshockable, unshockable, not shockable, unknown unshockable",
        ),
        headers=("initial rhythm", "first monitored rhythm"),
    ),
    Variable(
        "witness", "Arrest witnessed", "levels", levels=("none", "lay", "professional"),
        spellings=_spellings(
            none="no, unwitnessed, not witnessed", lay="bystander, lay person, layperson, family",
            professional="ems, ems witnessed, healthcare provider",
        ),
        headers=("witnessed", "witness status", "witnessed by"),
    ),
    _yes_no("drug", "Prehospital drug", "treatment"),
    _yes_no("bystander_cpr", "Bystander CPR", "arrival"),
    _yes_no("bystander_aed", "Bystander AED", "arrival"),
    _yes_no("defibrillation", "Prehospital defibrillation", "treatment"),
    _yes_no("advanced_airway", "Advanced airway", "treatment"),
    _yes_no("daytime", "Call in daytime", "arrival"),
    Variable(
        "etiology", "Cause of arrest", "levels",
        levels=("cardiac", "respiratory", "drowning", "overdose", "trauma", "other"),
        spellings=_spellings(
            cardiac="presumed cardiac", respiratory="hypoxia, asphyxia", trauma="traumatic",
            overdose="intoxication, drug overdose", other="electrocution",
        ),
        headers=("aetiology",),
    ),
    Variable(
        "location", "Place of arrest", "levels",
        levels=("home", "nursing_home", "doctors_office", "medical_institution", "workplace", "school",
                "street", "public_building", "sport", "other"),
        broad_levels={"public": ("school", "street", "public_building", "sport")},
        spellings=_spellings(
            home="residence, home/residence", doctors_office="doctor's office",
            medical_institution="healthcare facility", workplace="work, industrial area",
            street="street/highway", public_building="transportation center, transport center",
            sport="place of recreation", public="public place",
        ),
        headers=("arrest location", "location type"),
    ),
    Variable("site", "Site", "text", "context", headers=("community", "agency", "ems agency")),
    Variable("date", "Date", "date", "context", headers=("incident date", "date of arrest", "injury date")),
    _yes_no("vitals_apart", "Vitals taken over 5 minutes apart", "context"),
    _yes_no("injured", "Injured", "context"),
    _yes_no("arrest", "Cardiac arrest", "context"),
    _yes_no("resuscitation_attempted", "Resuscitation attempted", "context"),
    _yes_no("dnr", "Do-not-resuscitate order", "context"),
    _yes_no("pronounced_on_arrival", "Pronounced dead on EMS arrival", "context"),
    _yes_no("ems_attended", "Attended by EMS", "context"),
    Variable(
        "ed_disposition", "Emergency department disposition", "levels", "hospital",
        levels=("admitted", "discharged", "died", "transferred", "refused", "other"),
        spellings=_spellings(died="deceased, expired", refused="left against medical advice, ama"),
    ),
    _yes_no(
        "died", "Death in hospital", "outcome", "death", "dead", "mortality", "deceased",
        yes="died, dead, death, deceased, expired", no="alive, survived, lived",
    ),
    _yes_no("rosc", "Return of circulation", "outcome", "prehospital rosc", "any rosc"),
)
# fmt: on

VARIABLES = {variable.name: variable for variable in _DECLARED}
