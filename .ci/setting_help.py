"""Show each setting's help, the second argument of its `setting(...)` call, in the Python reference."""

import ast

import griffe


class SettingHelp(griffe.Extension):
    def on_attribute_instance(self, *, node, attr, agent, **_):
        match node:
            case ast.AnnAssign(value=ast.Call(func=ast.Name("setting"), args=[default, help, *_])):
                attr.docstring = griffe.Docstring(ast.literal_eval(help), parent=attr)
                factories = {"list": "[]", "dict": "{}"}
                attr.value = factories.get(ast.unparse(default), ast.unparse(default))
