"""Simulated patients, written out as each registry would. The codes are spelt here apart from the readers' own."""

import numpy as np
import polars as pl

VITALS = ("sbp", "pulse", "resp_rate", "spo2", "gcs_eye", "gcs_verbal", "gcs_motor", "gcs")
_ELEMENT_NUMBERS = ("06", "10", "14", "12", "19", "20", "21", "23")
_NEMSIS = {
    "sex": ("ePatient.25", {"female": 9919001, "male": 9919003}),
    "mechanism": ("eInjury.02", {"blunt": 2902001, "penetrating": 2902007, "burn": 2902003}),
    "witness": ("eArrest.04", {"none": 3004001, "lay": 3004007, "professional": 3004005}),
    "rhythm": ("eArrest.11", {"asystole": 3011001, "pea": 3011005, "vf": 3011011, "shockable": 3011009}),
    "drug": ("eMedications.03", {"yes": 317361, "no": 7806}),
    "died": ("eOutcome.02", {"yes": 20, "no": 1}),
}
col = pl.col


def cohort(n, seed=1):
    """A tenth of each finding is missing."""
    random = np.random.default_rng(seed)
    numbers = {"age": (1, 90), "sbp": (0, 230), "pulse": (0, 200), "resp_rate": (0, 45), "spo2": (60, 101)}
    numbers |= {"gcs_eye": (1, 5), "gcs_verbal": (1, 6), "gcs_motor": (1, 7), "iss": (1, 60), "response_time": (1, 20)}
    columns = {name: pl.Series(random.integers(*span, n)) for name, span in numbers.items()}
    columns |= {name: pl.Series(list(c)).gather(random.integers(len(c), size=n)) for name, (_, c) in _NEMSIS.items()}
    known = {
        name: c if name == "died" else c.set(pl.Series(random.random(n) < 0.1), None) for name, c in columns.items()
    }
    gcs = col("gcs_eye") + col("gcs_verbal") + col("gcs_motor")
    return pl.DataFrame(known).with_columns(gcs=gcs, key=pl.int_range(n) + 1_000_000 * seed)


def _coded(name, missing=None, **codes):
    return col(name).replace_strict(codes, default=missing)


def _dies(where):
    return (col("died") == "yes") & (col("key") % 2 == ("ed", "ward").index(where))


def ntdb(patients, folder, prefix="RDS"):
    unknown, none = "Not Known/Not Recorded BIU 2", "Not Applicable BIU 1"
    names = ("SBP", "PULSE", "RR", "OXYSAT", "GCSEYE", "GCSVERB", "GCSMOT", "GCSTOT")
    key = {"INC_KEY": "key"}
    field = patients.select(
        **key, VSTYPE=pl.lit("EMS"), **{h: col(v).fill_null(-2) for h, v in zip(names, VITALS, strict=True)}
    )
    well = zip(names, (120, 80, 16, 99, 4, 5, 6, 15), strict=True)
    in_ed = field.with_columns(VSTYPE=pl.lit("ED"), **{header: pl.lit(value, pl.Int64) for header, value in well})
    admitted = pl.lit("Floor bed (general admission, non specialty unit bed)")
    discharged = (
        pl.when(_dies("ward")).then(pl.lit("Expired")).otherwise(pl.lit("Discharged home with no home services"))
    )
    ecode = _coded("mechanism", "-2", blunt="812.0", penetrating="965.4", burn="890.3")
    tables = {
        "DEMO": patients.select(
            **key, AGE=col("age").fill_null(-2), AGEU=pl.lit("Years"),
            GENDER=_coded("sex", unknown, female="Female", male="Male"), RACE1=pl.lit("Other Race"),
        ),
        "VITALS": pl.concat([in_ed, field]).sort("INC_KEY", maintain_order=True),
        "ED": patients.select(
            **key, EDDISP=pl.when(_dies("ed")).then(pl.lit("Deceased/Expired")).otherwise(admitted),
            ISSAIS=col("iss").fill_null(-2), ISSLOC=9, TRANSFER=pl.lit("No"),
        ),
        "DISCHARGE": patients.select(
            **key, HOSPDISP=pl.when(_dies("ed")).then(pl.lit(none)).otherwise(discharged),
            LOSDAYS=col("key") % 20 + 1, ICUDAYS=col("key") % 3 - 1, VENTDAYS=col("key") % 4 - 1,
        ),
        "ECODE": patients.select(**key, ECODE=ecode),
        "ECODEDES": pl.DataFrame({"ECODE": ["812", "965.4", "890.3"], "INJTYPE": ["Blunt", "Penetrating", "Burn"]}),
    }  # fmt: skip
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(folder / f"{prefix}_{name}.csv")
    return folder


def tqp(patients, folder):
    names = ("SBP", "PULSERATE", "RESPIRATORYRATE", "PULSEOXIMETRY", "GCSEYE", "GCSVERBAL", "GCSMOTOR", "TOTALGCS")
    folder.mkdir(parents=True, exist_ok=True)
    patients.select(
        inc_key="key", AGEYEARS="age", SEX=_coded("sex", male=1.0, female=2.0), ISS_05="iss", DEATHINED=1,
        **{f"EMS{header}": name for header, name in zip(names, VITALS, strict=True)},
        **dict(zip(names, (120, 80, 16, 99, 4, 5, 6, 15), strict=True)),
        EDDISCHARGEDISPOSITION=pl.when(_dies("ed")).then(5.0).otherwise(1.0),
        HOSPDISCHARGEDISPOSITION=pl.when(_dies("ward")).then(5).when(~_dies("ed")).then(6),
        PRIMARYECODEICD10=_coded("mechanism", blunt="W19.XXXA", penetrating="X95.9XXA", burn="X00.0XXA"),
    ).write_csv(folder / "PUF_TRAUMA.csv")  # fmt: skip
    (folder / "PUF_ECODE_LOOKUP.csv").write_text("ECode,TraumaType\nW19.XXXA,1\nX95.9XXA,2\nX00.0XXA,3\n")
    return folder


def _elements(patients, time_format):
    """The record's elements, and two sets of vitals: a later, normal one for those with nothing missing comes first."""
    call = pl.datetime(2022, 6, 1, 23, 55)

    def after(minutes):
        return (call + pl.duration(minutes=minutes)).dt.strftime(time_format)

    coded = {element: _coded(name, **codes) for name, (element, codes) in _NEMSIS.items()}
    times = {"eTimes.01": after(0), "eTimes.06": after(col("response_time"))}
    events = patients.select("key", **{"ePatient.15": "age", "ePatient.16": 2516009}, **coded, **times)
    vitals = {f"eVitals.{number}": name for number, name in zip(_ELEMENT_NUMBERS, VITALS, strict=True)}
    first = patients.select("key", **{"eVitals.01": after(30)}, **vitals)
    well = {element: pl.lit(n, pl.Int64) for element, n in zip(vitals, (120, 80, 16, 99, 4, 5, 6, 15), strict=True)}
    return events, pl.concat([first.drop_nulls().with_columns(**{"eVitals.01": after(50)}, **well), first])


def nemsis_xml(patients, path):
    def tags(table):
        cells = (pl.format(f"<{e}>{{}}</{e}>", e).fill_null(f'<{e} NV="7701003"/>') for e in table.columns[1:])
        return pl.concat_str(cells)

    events, vitals = _elements(patients, "%Y-%m-%dT%H:%M:%S-04:00")
    groups = vitals.select("key", vitals=pl.format("<eVitals.VitalGroup>{}</eVitals.VitalGroup>", tags(vitals)))
    joined = events.join(groups.group_by("key").agg(col("vitals").str.join()), "key", maintain_order="left")
    report = "<PatientCareReport><eRecord.01>{}</eRecord.01>{}{}</PatientCareReport>"
    path.write_text(xml(joined.select(pl.format(report, "key", tags(events), "vitals").str.join("\n")).item()))
    return path


def xml(reports):
    agency = "<DemographicGroup><dAgency.02>007</dAgency.02></DemographicGroup>"
    return f'<EMSDataSet xmlns="http://www.nemsis.org"><Header>{agency}\n{reports}\n</Header></EMSDataSet>'


def nemsis_tables(patients, folder):
    events, vitals = _elements(patients, "%d%b%Y:%H:%M:%S")
    repeated = {"FACTPCRARRESTWITNESS": "eArrest.04", "FACTPCRMEDICATION": "eMedications.03"}
    tables = {name: events.select("key", element) for name, element in repeated.items()}
    tables |= {"Pub_PCRevents": events.drop(repeated.values()), "FACTPCRVITAL": vitals.drop("eVitals.23")}
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        header = "~|~".join(f"'{e.replace('.', '_')}'" for e in ["PcrKey", *table.columns[1:]])
        cells = (col(e).cast(pl.String).fill_null("Not Recorded" if "Times" in e else "7701003") for e in table.columns)
        rows = table.select(pl.concat_str((cell.str.pad_end(9) for cell in cells), separator="~|~")).to_series()
        (folder / f"{name}.txt").write_text("\r\n".join([header, *rows, ""]), newline="")
    return folder


def nemsis_report(patients, path):
    events, vitals = _elements(patients, "%-m/%-d/%Y %-I:%M %p")
    labels = {"eArrest.11": pl.format("A rhythm ({})", "eArrest.11")}
    labels["eVitals.21"] = pl.format("{} - Response (All Age Groups)", "eVitals.21")
    table = events.join(vitals, "key", maintain_order="left").with_columns(**labels).rename({"key": "eRecord.01"})
    table.cast(pl.String).fill_null("Not Recorded").rename(lambda element: f"Field ({element})").write_csv(path)
    return path


def cares(patients, path):
    rhythms = {"asystole": "Asystole", "pea": "Idioventricular/PEA", "vf": "Ventricular Fibrillation"}
    witnesses = {"none": "Unwitnessed", "lay": "Witnessed by Bystander", "professional": "Witnessed by 911 Responder"}
    patients.select(**{
        "EMS Agency": pl.lit("007"), "Date of Arrest": pl.lit("03/04/2020"), "Age": col("age") * 12,
        "Age Modifier": pl.lit("Months"), "Gender": col("sex").str.to_titlecase(),
        "Arrest Witness Status": _coded("witness", **witnesses),
        "First Monitored Rhythm": _coded("rhythm", **rhythms, shockable="Unknown Shockable Rhythm"),
        "Drugs given": "drug", "Response Time": pl.time(0, col("response_time")).dt.strftime("%H:%M:%S"),
    }).write_csv(path)  # fmt: skip
    return path
