module Rutile
  # The release of Ruby whose libraries Rutile uses.
  module Pin
    VERSION = "4.0.6".freeze
    # Of the names and contents of the Ruby files that `require` can load. The rest varies with how Ruby was built.
    SHA256 = "3cdbaf54fe2f840352054aab5aec2e1cb36935ba651e71b3cec63c1cc7ab3a15".freeze

    BUNDLED_GEMS = %w[
      abbrev-0.1.2 base64-0.3.0 benchmark-0.5.0 csv-3.3.5 debug-1.11.1 drb-2.2.3 fiddle-1.1.8 getoptlong-0.2.1 irb-1.16.0
      logger-1.7.0 matrix-0.4.3 minitest-6.0.0 mutex_m-0.3.0 net-ftp-0.3.9 net-imap-0.6.4.1 net-pop-0.1.2 net-smtp-0.5.1
      nkf-0.2.0 observer-0.1.2 ostruct-0.6.3 power_assert-3.0.1 prime-0.1.4 pstore-0.2.1 racc-1.8.1 rake-13.3.1 rbs-3.10.0
      rdoc-7.0.4 readline-0.0.4 reline-0.6.3 repl_type_completor-0.1.12 resolv-replace-0.1.1 rexml-3.4.4 rinda-0.2.0
      rss-0.3.2 syslog-0.3.0 test-unit-3.7.5 typeprof-0.31.1
    ].freeze
    # Default gems whose commands are in folders of their own.
    COMMAND_GEMS = %w[bundler-4.0.16 erb-6.0.1.1 syntax_suggest-2.0.3].freeze
    # It is built in, apart from these of its files.
    BIGDECIMAL_EXTRAS = "bigdecimal-4.0.1/lib/bigdecimal/{jacobian,ludcmp,math,newton}.rb".freeze
    # A gem that has the text of Ruby's licence, which an installed Ruby has nowhere else.
    LICENCES = "logger-1.7.0/{BSDL,COPYING}".freeze
  end
  private_constant :Pin
end
