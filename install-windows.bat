@echo off
rem Double-click this file. It installs rillmap and its QGIS plugin, and maps the synthetic example.
rem It needs CRLF line ends. It has no bracketed blocks, which a folder named "rillmap (1)" breaks.
setlocal DisableDelayedExpansion
title Installing rillmap
pushd "%~dp0"
if not exist pyproject.toml goto not_extracted

rem QGIS and ArcGIS may point these at a Python of their own.
set PYTHONHOME=
set PYTHONPATH=
rem This path is short, is not copied to OneDrive, and outlasts the downloaded folder.
set "ENVIRONMENT=%LOCALAPPDATA%\rillmap"
set "PYTHON=%ENVIRONMENT%\Scripts\python.exe"
set "SUITS=import sys; sys.exit(sys.version_info[:2] != (3, 15) or 'AMD64' not in sys.version)"

echo Step 1 of 4: looking for Python.
"%PYTHON%" -c "%SUITS%" >nul 2>&1
if "%errorlevel%"=="0" goto install
set FOUND=
for %%P in ("py -3.15" "python") do call :try %%P
if not defined FOUND goto no_python
call %FOUND% -m venv --clear "%ENVIRONMENT%"
if not "%errorlevel%"=="0" goto not_installed

:install
echo Step 2 of 4: downloading and installing. This takes a few minutes.
"%PYTHON%" -m pip install --quiet --disable-pip-version-check --only-binary=:all: .
if not "%errorlevel%"=="0" goto not_installed

rem With -I, Python runs the installed rillmap and not the copy in this folder.
echo Step 3 of 4: mapping the synthetic example.
"%PYTHON%" -I -m pipeline run gis_inputs --out outputs\example
if not "%errorlevel%"=="0" goto stopped

echo Step 4 of 4: adding the plugin to QGIS.
"%PYTHON%" -I -m pipeline plugin
if not "%errorlevel%"=="0" goto stopped

echo.
echo rillmap is installed. The example's report is outputs\example\report.html, and opens now.
start "" "outputs\example\report.html"
pause
exit /b 0

:try
if defined FOUND exit /b
call %~1 -c "%SUITS%" >nul 2>&1
if "%errorlevel%"=="0" set "FOUND=%~1"
exit /b

:not_extracted
echo This file needs the rest of rillmap beside it. Right-click the ZIP file, choose Extract All,
echo and double-click this file in the folder that appears.
goto failed

:no_python
echo.
echo rillmap needs Python 3.15, 64-bit, and none was found.
echo Install it from https://www.python.org/downloads/windows/ and double-click this file again.
goto failed

:not_installed
echo.
echo rillmap could not be installed. The lines above say why. Check that this computer is online
echo and has 2 GB free, close QGIS, and double-click this file again.
goto failed

:stopped
echo.
echo rillmap is installed, but the last step stopped. The lines above say why.

:failed
pause
exit /b 1
