// Dear ImGui's settings, for its own sources and the inspector's.
#pragma once

#define IMGUI_DEFINE_MATH_OPERATORS
#define IMGUI_DISABLE_DEBUG_TOOLS
#define IMGUI_DISABLE_DEFAULT_FONT
#define IMGUI_DISABLE_DEFAULT_SHELL_FUNCTIONS
#define IMGUI_DISABLE_DEMO_WINDOWS
#define IMGUI_DISABLE_FILE_FUNCTIONS
#define IMGUI_DISABLE_OBSOLETE_FUNCTIONS
#define IMGUI_IMPL_OPENGL_ES3
#define IMGUI_USE_WCHAR32
// WebGL cannot offset indices, so a window with many labels needs wide ones.
#define ImDrawIdx unsigned int
