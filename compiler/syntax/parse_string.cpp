// Strings, bytes and f-strings, with adjacent ones joined.
#include "compiler/syntax/grammar.h"
#include "compiler/syntax/literals.h"

namespace tk::ast {
namespace {

// Gathers text and fields. Neighbouring pieces of text become one String.
class PartsBuilder {
 public:
  explicit PartsBuilder(Cursor& in) : in_(in), parts_(in.arena()) {}

  void addText(const Token& token, std::string_view body, StringPrefix prefix) {
    textStart_ = textStart_ != nullptr ? textStart_ : &token;
    appendStringBody(text_, body, prefix, in_.locOf(token));
  }

  // The text and fields of an f-string or a format spec.
  void parseParts(StringPrefix prefix) {
    while (in_.at(Tok::FStringText) || in_.at(Tok::LBrace)) {
      if (in_.at(Tok::LBrace)) {
        parseField(prefix);
      } else {
        const Token& token = in_.take();
        addText(token, in_.textOf(token), prefix);
      }
    }
  }

  String* makeString() {
    auto* node = in_.make<String>();
    node->value = in_.arena().copy(text_.text);
    node->hasNamedEscape = text_.hasNamedEscape;
    return node;
  }

  Bytes* makeBytes() {
    auto* node = in_.make<Bytes>();
    node->value = in_.arena().copy(text_.text);
    return node;
  }

  FString* makeFString() {
    flushText();
    auto* node = in_.make<FString>();
    node->parts = parts_.items();
    return node;
  }

 private:
  void flushText() {
    if (!text_.text.empty()) {
      String* node = makeString();
      in_.place(node, *textStart_);
      parts_.push(node);
    }
    text_ = {};
    textStart_ = nullptr;
  }

  void parseField(StringPrefix prefix) {
    const Cursor::Nesting nesting(in_);
    const Token& opener = in_.take();
    auto* node = in_.make<Formatted>();
    node->value = parseValue(in_);
    const bool echoed = in_.accept(Tok::Assign);
    if (echoed) {
      const uint32_t begin = opener.offset + 1;
      addText(opener, in_.text().substr(begin, in_.peek().offset - begin), {.raw = true});
    }
    flushText();
    if (in_.accept(Tok::Bang)) {
      node->conversion = parseConversion();
    }
    if (in_.at(Tok::Colon)) {
      const Token& colon = in_.take();
      PartsBuilder spec(in_);
      spec.parseParts(prefix);
      node->spec = &in_.finish(spec.makeFString(), colon)->as<FString>();
    } else if (echoed && node->conversion == 0) {
      node->conversion = 'r';
    }
    in_.expect(Tok::RBrace);
    parts_.push(in_.finish(node, opener));
  }

  char parseConversion() {
    const bool adjacent = in_.peek().offset == in_.previous().offset + 1;
    if (!adjacent || !(in_.atWord("s") || in_.atWord("r") || in_.atWord("a"))) {
      in_.rejectExpecting("'s', 'r' or 'a' right after '!'");
    }
    return in_.textOf(in_.take())[0];
  }

  Cursor& in_;
  SeqBuilder<const Expr*> parts_;
  StringValue text_;
  const Token* textStart_ = nullptr;
};

// What stands between the quotes of `literal`, which has no prefix.
std::string_view stringBody(std::string_view literal) {
  const size_t quotes = literal.size() >= 6 && literal[1] == literal[0] ? 3 : 1;
  return literal.substr(quotes, literal.size() - (2 * quotes));
}

}  // namespace

const Expr* parseStrings(Cursor& in) {
  const Token& first = in.peek();
  PartsBuilder builder(in);
  bool bytes = false;
  bool formatted = false;
  while (in.at(Tok::String) || in.at(Tok::FStringStart)) {
    const Token& token = in.take();
    const std::string_view text = in.textOf(token);
    const size_t quote = text.find_first_of("'\"");
    const StringPrefix prefix = readStringPrefix(text.substr(0, quote)).value_or(StringPrefix());
    if (&token != &first && prefix.bytes != bytes) {
      in.reject(in.locOf(token), "cannot join bytes and a string");
    }
    bytes = prefix.bytes;
    formatted = formatted || prefix.formatted;
    if (prefix.formatted) {
      builder.parseParts(prefix);
      in.expect(Tok::FStringEnd);
    } else {
      builder.addText(token, stringBody(text.substr(quote)), prefix);
    }
  }
  if (formatted) {
    return in.finish(builder.makeFString(), first);
  }
  return bytes ? in.finish(builder.makeBytes(), first) : in.finish(builder.makeString(), first);
}

}  // namespace tk::ast
