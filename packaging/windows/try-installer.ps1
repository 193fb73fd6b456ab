# Installs, tests, upgrades and uninstalls the installer in dist/, for the current user.
# Meant for a throwaway machine: it removes an installed Cronloupe.
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $true

$setup = (Get-Item dist/*-setup.exe).FullName
$app = "$env:LOCALAPPDATA\Programs\Cronloupe"
$shortcut = "$env:APPDATA\Microsoft\Windows\Start Menu\Programs\Cronloupe.lnk"
$entry = 'HKCU:\Software\Microsoft\Windows\CurrentVersion\Uninstall\Cronloupe'
$data = "$env:LOCALAPPDATA\Cronloupe\kept.txt"

# -Wait includes child processes, and the uninstaller works through a copy of itself.
function Invoke-Silently($program) { (Start-Process $program '/S' -Wait -PassThru).ExitCode }
function Assert($holds, $what) { if (-not $holds) { throw "Not so: $what" } }

Assert ((Invoke-Silently $setup) -eq 0) 'it installs'
Assert (Test-Path $shortcut) 'it is in the Start menu'
Assert ([Environment]::GetEnvironmentVariable('Path', 'User').Split(';') -contains $app) 'it is on the Path'
$version = (Get-ItemProperty $entry).DisplayVersion
Assert ((Get-Item "$app\cronloupe.exe").VersionInfo.ProductVersion -eq $version) 'it has a version'
& "$app\cronloupe-cli.exe" doctor --strict
New-Item $data, "$app\_internal\from-an-earlier-version.dll" -Force | Out-Null

$running = Start-Process "$app\cronloupe.exe" '--demo' -PassThru
Assert ((Invoke-Silently $setup) -eq 2) 'it leaves a running app alone'
$running.Kill()
$running.WaitForExit()

Assert ((Invoke-Silently $setup) -eq 0) 'it upgrades'
Assert (-not (Test-Path "$app\_internal\from-an-earlier-version.dll")) 'old files are gone'
& "$app\cronloupe-cli.exe" --demo event list

Invoke-Silently "$app\uninstall.exe" | Out-Null
foreach ($path in $app, $shortcut, $entry) { Assert (-not (Test-Path $path)) "$path is removed" }
Assert (Test-Path $data) 'the data is kept'
