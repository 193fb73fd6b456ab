"""What Explorer's Properties and Finder's Get Info say about the programs."""

from packaging.version import Version

from cronloupe_core import __version__

COPYRIGHT = "© The Cronloupe authors. MIT licence."

MACOS = {
    "CFBundleExecutable": "cronloupe",
    "CFBundleVersion": __version__,
    "LSApplicationCategoryType": "public.app-category.developer-tools",
    # PyInstaller would hide an app that holds a console program from the Dock.
    "LSBackgroundOnly": False,
    "LSMinimumSystemVersion": "13.0",
    "NSHighResolutionCapable": True,
    "NSHumanReadableCopyright": COPYRIGHT,
    "NSLocalNetworkUsageDescription": "Cronloupe connects to the sites that you add.",
    "NSPrincipalClass": "NSApplication",
}


def windows(program: str, description: str) -> object:
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*Version(__version__).release, 0)
    texts = {
        "FileDescription": description,
        "FileVersion": __version__,
        "InternalName": program,
        "LegalCopyright": COPYRIGHT,
        "OriginalFilename": f"{program}.exe",
        "ProductName": "Cronloupe",
        "ProductVersion": __version__,
    }
    english, unicode = 0x0409, 0x04B0
    strings = [info.StringStruct(*pair) for pair in texts.items()]
    return info.VSVersionInfo(
        info.FixedFileInfo(filevers=numbers, prodvers=numbers),
        [
            info.StringFileInfo([info.StringTable(f"{english:04X}{unicode:04X}", strings)]),
            info.VarFileInfo([info.VarStruct("Translation", [english, unicode])]),
        ],
    )
