; Installs for the current user only, with no administrator rights.
; The build defines PROGRAM (the frozen program's directory), TARGET, ICON and VERSION.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh

!define WINDOW_EXE "$INSTDIR\permanencia-window.exe"
!define UNINSTALLER "$INSTDIR\uninstall-permanencia.exe"
!define SHORTCUT "$SMPROGRAMS\Permanencia.lnk"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Permanencia"
!define EXTENSION_KEY "Software\Classes\.permanencia"
!define PROG_ID "Permanencia.Study"
!define PROG_ID_KEY "Software\Classes\${PROG_ID}"

Name "Permanencia"
OutFile "${TARGET}"
InstallDir "$LOCALAPPDATA\Programs\Permanencia"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"
BrandingText "Permanencia ${VERSION}"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW_EXE}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SpanishInternational
!insertmacro MUI_LANGUAGE PortugueseBR

LangString StudyName ${LANG_ENGLISH} "Permanencia study"
LangString StudyName ${LANG_SPANISHINTERNATIONAL} "Estudio de Permanencia"
LangString StudyName ${LANG_PORTUGUESEBR} "Estudo do Permanencia"
LangString Running ${LANG_ENGLISH} "Permanencia is open. Close it and try again."
LangString Running ${LANG_SPANISHINTERNATIONAL} "Permanencia está abierto. Ciérrelo y vuelva a intentarlo."
LangString Running ${LANG_PORTUGUESEBR} "O Permanencia está aberto. Feche-o e tente novamente."
LangString Occupied ${LANG_ENGLISH} "$INSTDIR holds another program's files, so nothing was installed."
LangString Occupied ${LANG_SPANISHINTERNATIONAL} "$INSTDIR contiene archivos de otro programa, por lo que no se instaló nada."
LangString Occupied ${LANG_PORTUGUESEBR} "$INSTDIR contém arquivos de outro programa, por isso nada foi instalado."

VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 "ProductName" "Permanencia"
VIAddVersionKey /LANG=0 "FileDescription" "Permanencia"
VIAddVersionKey /LANG=0 "FileVersion" "${VERSION}"
VIAddVersionKey /LANG=0 "LegalCopyright" ""

; A running executable cannot be opened for writing.
!macro RequireClosed FILE
  ${Do}
    ${IfNot} ${FileExists} "${FILE}"
      ${Break}
    ${EndIf}
    ClearErrors
    FileOpen $0 "${FILE}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDCANCEL`
      Abort "$(Running)"
    ${EndIf}
  ${Loop}
!macroend

; Delete by name, never the whole directory: the user may have saved a study there.
!macro RemoveProgram
  !insertmacro RequireClosed "${WINDOW_EXE}"
  !insertmacro RequireClosed "$INSTDIR\permanencia.exe"
  Delete "${WINDOW_EXE}"
  Delete "$INSTDIR\permanencia.exe"
  RMDir /r "$INSTDIR\_internal"
  RMDir /r "$INSTDIR\licences"
!macroend

Section
  ${If} ${FileExists} "${UNINSTALLER}"
    !insertmacro RemoveProgram
  ${ElseIf} ${FileExists} "$INSTDIR\_internal\*.*"
  ${OrIf} ${FileExists} "$INSTDIR\licences\*.*"
    MessageBox MB_OK|MB_ICONSTOP "$(Occupied)" /SD IDOK
    Abort "$(Occupied)"
  ${EndIf}
  SetOutPath "$INSTDIR"
  ; Written first, so that an interrupted installation can be repeated or removed.
  WriteUninstaller "${UNINSTALLER}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
  AllowSkipFiles off
  File /r "${PROGRAM}\*"

  ; This becomes the shortcut's working directory, which is the save dialog's default.
  SetOutPath "$DOCUMENTS"
  CreateShortcut "${SHORTCUT}" "${WINDOW_EXE}"
  WriteRegStr HKCU "${EXTENSION_KEY}" "" "${PROG_ID}"
  WriteRegStr HKCU "${PROG_ID_KEY}" "" "$(StudyName)"
  WriteRegStr HKCU "${PROG_ID_KEY}\DefaultIcon" "" '"${WINDOW_EXE}",0'
  WriteRegStr HKCU "${PROG_ID_KEY}\shell\open\command" "" '"${WINDOW_EXE}" "%1"'
  ${RefreshShellIcons}

  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Permanencia"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "${WINDOW_EXE}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"${UNINSTALLER}"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "EstimatedSize" $0
SectionEnd

Section Uninstall
  ; A copy of the uninstaller, run from elsewhere, must not empty its own directory.
  ReadRegStr $0 HKCU "${UNINSTALL_KEY}" "InstallLocation"
  ${If} $0 != $INSTDIR
    Abort
  ${EndIf}
  !insertmacro RemoveProgram
  Delete "${UNINSTALLER}"
  RMDir "$INSTDIR"
  Delete "${SHORTCUT}"
  ReadRegStr $0 HKCU "${EXTENSION_KEY}" ""
  ${If} $0 == "${PROG_ID}"
    DeleteRegKey HKCU "${EXTENSION_KEY}"
  ${EndIf}
  DeleteRegKey HKCU "${PROG_ID_KEY}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  ${RefreshShellIcons}
SectionEnd
