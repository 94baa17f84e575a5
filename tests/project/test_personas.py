from crewline.project.personas import PERSONAS, read_persona


def test_the_built_in_personas_ask_for_nothing(tmp_path):
    names = PERSONAS.names(tmp_path)
    assert names == ["dev", "product", "qa", "reviewer"]
    for name in names:
        persona = read_persona(PERSONAS.find(tmp_path, name))
        assert (persona.role, persona.permissions, persona.policy) == (name, "", {})
