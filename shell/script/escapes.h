#pragma once

#include <string>

#include "shell/script/lexemes.h"

namespace gemel::shell {

/// What a string in quotes stands for, in JavaScript (kDocuments) or Ruby (kHbase). Throws Mistake.
///
/// The two differ over \xNN, which is a character in one and a byte in the other, and over single
/// quotes, in which Ruby knows only \' and \\ as escapes.
std::string Unescaped(const Lexeme& quoted, Language language);

}  // namespace gemel::shell
