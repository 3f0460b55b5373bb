import pytest

import phenotree as pt

RAW = "record_id,redcap_repeat_instrument,redcap_repeat_instance"
LABELLED = "Record ID,Repeat Instrument,Repeat Instance"


def rows(table):
    return table.to_csv(index=False, header=False, float_format="%g").split()


@pytest.mark.parametrize("keys", [RAW, LABELLED, RAW.upper()])
def test_baseline_values_reach_each_visit(read, keys):
    table = read(
        f"{keys},age,crp\n1,,,61,\n1,labs,1,,2.5\n1,labs,2,,\n2,,,45,\n3,,,,\n3,labs,1,,4\n"
    )
    assert rows(table) == ["1,labs,1,61,2.5", "1,labs,2,61,", "2,,,45,", "3,labs,1,,4"]
    assert "'age'" in table.attrs["notes"][0]
    assert rows(read(table.to_csv(index=False))) == rows(table)


def test_a_data_access_group_makes_no_visit_of_the_baseline_row(read):
    table = read(f"{RAW},redcap_data_access_group,age,crp\n1,,,york,61,\n1,labs,1,york,,2\n")
    assert rows(table) == ["1,labs,1,york,61,2"]


def test_the_columns_may_have_been_moved(read):
    table = read("age,redcap_repeat_instance,record_id,crp\n61,,1,\n,1,1,2\n")
    assert rows(table) == ["61,1,1,2"]


def test_instruments_that_repeat_together_are_joined(read):
    body = "1,,,61,,\n1,labs,1,,2,\n1,labs,2,,3,\n1,vitals,1,,,80\n1,vitals,2,,,90\n"
    assert rows(read(f"{RAW},age,crp,pulse\n{body}")) == ["1,labs,1,61,2,80", "1,labs,2,61,3,90"]


def test_instruments_that_repeat_independently_are_not(read):
    body = "1,,,61,,\n1,labs,1,,2,\n1,labs,2,,3,\n1,harms,1,,,rash\n"
    table = read(f"{RAW},age,crp,harm\n{body}")
    assert rows(table) == ["1,labs,1,61,2,", "1,harms,1,61,,rash", "1,labs,2,61,3,"]


def test_a_value_is_carried_to_later_events_and_never_to_earlier(read):
    table = read(
        "study_id,redcap_event_name,age,crp,walk\n"
        "1,enrolment_arm_1,61,,\n1,month_0_arm_1,,2,\n1,month_6_arm_1,,,300\n"
        "2,enrolment_arm_2,45,,\n2,month_0_arm_2,,4,\n2,month_6_arm_2,,5,350\n"
    )
    assert rows(table.drop(columns="redcap_event_name")) == [
        "1,61,2,", "1,61,,300", "2,45,4,", "2,45,5,350",
    ]  # fmt: skip


def test_a_repeating_event_follows_a_baseline_visit(read):
    table = read(
        "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,age,crp\n"
        "1,baseline_arm_1,,,61,2\n1,review_arm_1,,1,,\n1,review_arm_1,,2,,3\n"
    )
    assert rows(table[["age", "crp"]]) == ["61,2", "61,", "61,3"]


@pytest.mark.parametrize("elsewhere", ["", "0"])
def test_a_baseline_checkbox_reaches_each_visit(read, elsewhere):
    body = f"1,,,1,\n1,labs,1,{elsewhere},2\n2,,,0,\n2,labs,1,{elsewhere},3\n"
    assert rows(read(f"{RAW},history___2,crp\n{body}")) == ["1,labs,1,1,2", "2,labs,1,0,3"]


def test_an_export_of_labels_has_variables_and_bookkeeping(read):
    table = read(
        "Record ID,Date,Symptoms (choice=Cough),Complete?,Date,Site (choice=Left),Complete?\n"
        "A,2020-01-01,Checked,Complete,2020-02-01,Left,Incomplete\n"
        "B,2020-01-02,Unchecked,Unverified,2020-02-02,,Complete\n"
        "C,2020-01-03,Unchecked,Complete,2020-02-03,Left,Complete\n"
    )
    quantifier = pt.Quantifier().fit(table.drop(columns="Record ID"))
    assert list(quantifier.left_out_) == ["Date", "Complete?", "Date (2)", "Complete? (2)"]
    assert (quantifier.transform(table) > 0).to_numpy().T.tolist() == [[1, 0, 0], [1, 0, 1]]


def test_a_forms_status_is_no_variable_but_a_yes_or_no_is(read):
    table = read("labs_complete,chemo_complete\n2,1\n0,0\n2,1\n")
    assert list(pt.Quantifier().fit(table).kinds_) == ["chemo_complete"]
    assert len(pt.Quantifier(kinds={"labs_complete": "ordinal"}).fit(table).kinds_) == 2


def test_another_table_with_event_names_is_left_alone(read):
    assert rows(read("id,Event Name,grade\n1,rash,2\n1,fall,\n")) == ["1,rash,2", "1,fall,"]
