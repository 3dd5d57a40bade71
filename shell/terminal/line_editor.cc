#include "shell/terminal/line_editor.h"

#include <fmt/core.h>
#include <histedit.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <utility>

#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

constexpr int kHistorySize = 1000;

// In any other locale libedit would drop what is not ASCII.
editline* OpenEditor() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  // With the results sent to a file, the prompt should still be seen.
  return el_init("gemel", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
}

// libedit would replace the contents and the permissions of anything, even of /dev/null.
bool IsFileOrNothing(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode);
}

}  // namespace

LineEditor::LineEditor(std::string history_file, Completer complete)
    : history_file_(IsFileOrNothing(history_file) ? std::move(history_file) : ""),
      complete_(std::move(complete)),
      history_(LoadHistory()),
      editor_(OpenEditor(), el_end) {
  editline* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](editline* self) { return Of(self).prompt_.c_str(); });

  el_set(
      editor, EL_ADDFN, "complete", "Complete a word",
      +[](editline* self, int) { return Of(self).Complete(); });
  el_set(
      editor, EL_ADDFN, "cancel", "Drop the statement", +[](editline* self, int) -> unsigned char {
        Of(self).is_cancelled_ = true;
        return CC_EOF;
      });
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  // While a line is edited, Ctrl-C is a key and not a signal.
  el_set(editor, EL_SETTY, "-d", "-intr", nullptr);
  el_set(editor, EL_BIND, "^C", "cancel", nullptr);
}

LineEditor::~LineEditor() = default;

LineEditor& LineEditor::Of(editline* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

LineEditor::History LineEditor::LoadHistory() const {
  History loaded(history_init(), history_end);
  HistEvent event;
  history(loaded.get(), &event, H_SETSIZE, kHistorySize);
  history(loaded.get(), &event, H_SETUNIQUE, 1);
  if (!history_file_.empty()) history(loaded.get(), &event, H_LOAD, history_file_.c_str());
  return loaded;
}

LineEditor::Input LineEditor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  // Otherwise the terminal would take over only after the prompt, and miss a quick Ctrl-C.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  int size = 0;
  const char* line = el_gets(editor_.get(), &size);
  if (std::exchange(is_cancelled_, false)) return {Input::Kind::kCancelled};
  if (line == nullptr || size <= 0) return {Input::Kind::kEnd};
  return {Input::Kind::kLine, line};
}

bool LineEditor::HasMoreInput() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0 && input.revents == POLLIN;
}

void LineEditor::Remember(const std::string& statement, bool for_the_file) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, statement.c_str());
  if (!for_the_file || history_file_.empty()) return;
  // Reading the file again keeps what other shells have added. libedit makes it private.
  const History saved = LoadHistory();
  history(saved.get(), &event, H_ENTER, statement.c_str());
  history(saved.get(), &event, H_SAVE, history_file_.c_str());
}

unsigned char LineEditor::Complete() {
  const LineInfo& info = *el_line(editor_.get());
  const std::string typed(info.buffer, info.cursor);
  // A tab that is pasted, or that indents a line, is only a space.
  if (HasMoreInput() || typed.find_first_not_of(' ') == std::string::npos) {
    el_insertstr(editor_.get(), " ");
    return CC_REFRESH;
  }
  const std::size_t start =
      std::find_if_not(typed.rbegin(), typed.rend(), wide_column::IsWordCharacter).base() -
      typed.begin();
  const std::string word = typed.substr(start);
  const std::vector<std::string> names = complete_(typed.substr(0, start), word);
  if (names.empty()) return CC_REFRESH_BEEP;

  // They are sorted, so the first and the last have the least in common.
  const std::string common(names.front().begin(),
                           std::ranges::mismatch(names.front(), names.back()).in1);
  if (common.size() > word.size()) el_insertstr(editor_.get(), common.c_str() + word.size());
  if (common.size() > word.size() || names.size() == 1) return CC_REFRESH;
  fmt::print(stderr, "\n{}\n", wide_column::Join(names, "  "));
  return CC_REDISPLAY;
}

}  // namespace gemel::shell
