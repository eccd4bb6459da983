# Highlights Rouge's own samples of eight languages as HTML.
require "harness"
require "rouge"

samples = File.expand_path("../spec/visual/samples", File.dirname($LOAD_PATH.resolve_feature_path("rouge").last))
texts = %w[ruby python javascript c rust html yaml sql].to_h { [Rouge::Lexer.find(it), File.read("#{samples}/#{it}")] }
formatter = Rouge::Formatters::HTML.new

run_benchmark do
  texts.each do |lexer, text|
    raise "#{lexer} gave no markup" unless formatter.format(lexer.lex(text)).include?("<span class=")
  end
end
