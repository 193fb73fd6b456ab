"""Replaces PyInstaller's hook, to drop plugins before the libraries they link to are collected."""

from contents import is_used_plugin
from PyInstaller.utils.hooks.qt import add_qt6_dependencies

hiddenimports, binaries, datas = add_qt6_dependencies(__file__)
binaries = [
    (source, folder)
    for source, folder in binaries
    if "plugins" not in folder or is_used_plugin(source)
]
