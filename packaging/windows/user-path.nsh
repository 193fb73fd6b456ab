; Adds $INSTDIR to the user's Path, or takes it out. NSIS's own strings end at 1,023 characters
; and a Path can be far longer, so it is edited in memory of its own, between two added semicolons.

!include LogicLib.nsh
!include WinCore.nsh
!include WinMessages.nsh

!define PATH_BYTES 65536
!define NO_SUCH_VALUE 2

; $1 the key, $2 the text, $3 the value's type, $4 where our folder is in the text, $5 its length.
!macro EditPath CHANGE
    System::Call 'advapi32::RegCreateKeyW(p ${HKEY_CURRENT_USER}, w "Environment", *p 0 r1)'
    IntOp $0 ${PATH_BYTES} * 2
    System::Alloc $0
    Pop $2
    System::Call 'kernel32::lstrcpyW(p r2, w ";")'
    IntOp $6 $2 + 2
    System::Call 'advapi32::RegQueryValueExW(p r1, w "Path", p 0, *i 0 r3, p r6, *i ${PATH_BYTES}) i.r0'
    ${If} $0 = ${NO_SUCH_VALUE}
        StrCpy $0 0
        StrCpy $3 2 ; REG_EXPAND_SZ
    ${EndIf}
    ; A Path that could not be read whole is left alone.
    ${If} $0 = 0
        System::Call 'kernel32::lstrcatW(p r2, w ";")'
        StrCpy $7 ";$INSTDIR;"
        System::Call 'shlwapi::StrStrIW(p r2, w r7) p.r4'
        System::Call 'kernel32::lstrlenW(p r2) i.r5'
        !insertmacro ${CHANGE}
    ${EndIf}
    System::Call 'advapi32::RegCloseKey(p r1)'
    System::Free $2
!macroend

!macro SavePath
    System::Call 'kernel32::lstrlenW(p r6) i.r5'
    ${If} $5 <= 1
        DeleteRegValue HKCU "Environment" "Path"
    ${Else}
        IntOp $5 $5 * 2
        IntOp $0 $2 + $5
        System::Call '*$0(&i2 0)' ; In place of the last semicolon.
        System::Call 'advapi32::RegSetValueExW(p r1, w "Path", i 0, i r3, p r6, i r5)'
    ${EndIf}
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

!macro AddFolder
    ${If} $4 = 0
        ; Windows ends a Path with a semicolon, and one that has it keeps it.
        IntOp $0 $5 - 2
        IntOp $0 $0 * 2
        IntOp $0 $2 + $0
        System::Call '*$0(&i2 .r8)'
        ${If} $8 = 59
            StrCpy $7 "$7;"
        ${Else}
            IntOp $0 $0 + 2
        ${EndIf}
        System::Call 'kernel32::lstrcpyW(p r0, w r7)'
        !insertmacro SavePath
    ${EndIf}
!macroend

!macro RemoveFolder
    ${If} $4 <> 0
        StrLen $0 ";$INSTDIR"
        IntOp $0 $0 * 2
        IntOp $0 $4 + $0
        System::Call 'kernel32::lstrlenW(p r0) i.r5'
        IntOp $5 $5 + 1
        IntOp $5 $5 * 2
        System::Call 'kernel32::RtlMoveMemory(p r4, p r0, i r5)'
        !insertmacro SavePath
    ${EndIf}
!macroend
