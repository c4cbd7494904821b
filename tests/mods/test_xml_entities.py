"""No XML file of a mod can make chartkit expand an entity or open another file."""

import re

import pytest
from funkin_engines import mod_of
from sample_mods import mod_files

WHOLE = mod_files("codename")
XML_FILES = [path for path in WHOLE if path.endswith(".xml")]
NESTED = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(3))
DOCTYPES = {
    "plain": '<!DOCTYPE a [<!ENTITY e "EXPANDED">]>',
    "nested": f'<!DOCTYPE a [<!ENTITY e0 "EXPANDED">{NESTED}<!ENTITY e "&e3;">]>',
    "file": '<!DOCTYPE a [<!ENTITY e SYSTEM "FOLDER/text.txt">]>',
    "parameter": '<!DOCTYPE a [<!ENTITY % p SYSTEM "FOLDER/entities.dtd">%p;]>',
    "split-by-a-comment": '<!DOCTYPE a [<!ENT<!-- -->ITY e "EXPANDED">]>',
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "text.txt").write_text("EXPANDED")
    (tmp_path / "entities.dtd").write_text('<!ENTITY e "EXPANDED">')
    return tmp_path.as_uri()


def with_doctype(path, doctype):
    """The file with this doctype, and with `&e;` in each of its names."""
    body = re.sub("<!DOCTYPE[^>]*>", "", WHOLE[path].decode())
    return doctype + body.replace(' name="', ' name="&e;')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("doctype", DOCTYPES.values(), ids=DOCTYPES)
def test_a_file_that_declares_an_entity_is_refused_by_name(folder, doctype, encoding):
    assert {path.split("/")[1] for path in XML_FILES} >= {"weeks", "characters", "stages", "lab"}
    for path in XML_FILES:
        text = with_doctype(path, doctype.replace("FOLDER", folder))
        mod = mod_of(WHOLE | {path: text.encode(encoding)})
        assert [(each.path, "entities" in each.message) for each in mod.problems] == [(path, True)]
        assert "EXPANDED" not in repr(mod)


def test_a_doctype_in_another_file_is_not_opened(folder):
    path = "data/weeks/weeks/zeta.xml"
    text = with_doctype(path, f'<!DOCTYPE week SYSTEM "{folder}/entities.dtd">')
    assert mod_of(WHOLE | {path: text}).weeks[0].heading == "&e;First <week>"
