from tests.support.client import value


def test_a_secret_s_command_keeps_its_quotes(world):
    (world.folder / "my key.txt").write_text('a "b" & %PATH%\n')
    world.configure({"kid": world.child("kid", env={"KEY": '${cmd:type "my key.txt"}'})})
    assert value(world.connect().call("kid_inspect"))["env"]["KEY"] == 'a "b" & %PATH%'
