from riata.report.units import Units
from riata.tables import read_table


def test_names_keep_their_units_and_values_read_as_they_were_written(tmp_path):
    rows = "".join(f"{n}.5,{n * n},{n} kg,{3 * n}%,2008-03-{n:02},{2000 + n % 9}\n" for n in range(1, 21))
    (tmp_path / "table.csv").write_text("glucose,height,mass,share,seen,year\nmmol/L,(cm),-,-,-,-\n" + rows)
    table = read_table(tmp_path / "table.csv")
    units = Units.of(table.columns.values())
    titles = ["glucose (mmol/L)", "height (cm)", "mass (kg)", "share", "seen", "year"]
    assert list(map(units.title, table.columns)) == titles
    first = [units.text(name, value) for name, value in table.frame.iloc[0].items()]
    assert first == ["1.5", "1", "1", "3%", "2008-03-01", "2001"]
    assert units.text("year", 2008.029) == "2008"
