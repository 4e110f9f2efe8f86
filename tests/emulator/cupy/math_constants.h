#pragma once

#define CUDART_NAN __builtin_nan("")
#define CUDART_NAN_F __builtin_nanf("")
