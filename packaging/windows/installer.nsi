; Installs for the current user, without administrator rights. installers.py defines VERSION,
; APP (the frozen folder), ICON, OUTPUT and, to sign, SIGNTOOL and SIGN_OPTIONS.
;
; The user's sites, journal and passwords live elsewhere, and nothing here touches them.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
; Large enough to notice that both programs hold the same Python modules.
SetCompressorDictSize 32

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include Sections.nsh
!include WinVer.nsh
!include x64.nsh
!include user-path.nsh

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Cronloupe"

Name "Cronloupe"
OutFile "${OUTPUT}"
BrandingText "Cronloupe ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Cronloupe"
InstallDirRegKey HKCU "${ENTRY}" "InstallLocation"
AllowSkipFiles off

VIProductVersion "${VERSION}.0"
VIAddVersionKey "ProductName" "Cronloupe"
VIAddVersionKey "ProductVersion" "${VERSION}"
VIAddVersionKey "FileDescription" "Cronloupe installer"
VIAddVersionKey "FileVersion" "${VERSION}"
VIAddVersionKey "LegalCopyright" "(c) The Cronloupe authors. MIT licence."

!ifdef SIGNTOOL
    !finalize '"${SIGNTOOL}" ${SIGN_OPTIONS} "%1"' = 0
    !uninstfinalize '"${SIGNTOOL}" ${SIGN_OPTIONS} "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\cronloupe.exe"
!define MUI_WELCOMEPAGE_TEXT "This installs Cronloupe ${VERSION} for you alone, in $INSTDIR.\
    $\r$\n$\r$\nIt replaces an earlier version, and keeps your sites, passwords and history.\
    $\r$\n$\r$\nCronloupe is free software, under the MIT licence."
!define MUI_COMPONENTSPAGE_NODESC
!define MUI_COMPONENTSPAGE_TEXT_TOP "With its folder on your Path, you can type cronloupe-cli in any new terminal."
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes Cronloupe. Your sites, passwords and history are kept."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_COMPONENTS
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE "English"

; A running program cannot be opened for writing. It is never ended from here: it may be in the
; middle of a change to a site.
!macro WaitUntilClosed PROGRAM
    ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
        ClearErrors
        FileOpen $0 "$INSTDIR\${PROGRAM}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "${PROGRAM} is running. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            SetErrorLevel 2
            Abort "Nothing was changed."
        ${EndIf}
    ${Loop}
!macroend

; Only what we installed, in case the folder holds something else too.
!macro RemoveProgram
    !insertmacro WaitUntilClosed "cronloupe.exe"
    !insertmacro WaitUntilClosed "cronloupe-cli.exe"
    ${If} ${FileExists} "$INSTDIR\cronloupe.exe"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
    Delete "$INSTDIR\cronloupe.exe"
    Delete "$INSTDIR\cronloupe-cli.exe"
!macroend

Section "Cronloupe"
    SectionIn RO
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${APP}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Cronloupe.lnk" "$INSTDIR\cronloupe.exe"

    WriteRegStr HKCU "${ENTRY}" "DisplayName" "Cronloupe"
    WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "$INSTDIR\cronloupe.exe"
    WriteRegStr HKCU "${ENTRY}" "InstallLocation" "$INSTDIR"
    WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${ENTRY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
    WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1
    ${GetSize} "$INSTDIR" "/S=0K" $0 $1 $2
    WriteRegDWORD HKCU "${ENTRY}" "EstimatedSize" $0
SectionEnd

Section "Add cronloupe-cli to the Path" OnPath
SectionEnd

Section
    ${If} ${SectionIsSelected} ${OnPath}
        !insertmacro EditPath AddFolder
        DeleteRegValue HKCU "${ENTRY}" "NoPath"
    ${Else}
        !insertmacro EditPath RemoveFolder
        WriteRegDWORD HKCU "${ENTRY}" "NoPath" 1
    ${EndIf}
SectionEnd

Function .onInit
    ${IfNot} ${AtLeastBuild} 17763
    ${OrIf} ${IsNativeIA32}
        MessageBox MB_ICONSTOP "Cronloupe needs 64-bit Windows 10, version 1809, or later." /SD IDOK
        Abort
    ${EndIf}
    ; An upgrade keeps the earlier choice.
    ReadRegDWORD $1 HKCU "${ENTRY}" "NoPath"
    ${GetParameters} $0
    ClearErrors
    ${GetOptions} $0 "/NOPATH" $2
    ${IfNot} ${Errors}
    ${OrIf} $1 = 1
        !insertmacro UnselectSection ${OnPath}
    ${EndIf}
FunctionEnd

Section "Uninstall"
    !insertmacro RemoveProgram
    !insertmacro EditPath RemoveFolder
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Cronloupe.lnk"
    DeleteRegKey HKCU "${ENTRY}"
SectionEnd
