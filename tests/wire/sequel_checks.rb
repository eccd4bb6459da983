require_relative "../ruby/check"
$LOAD_PATH << "/usr/lib/ruby/vendor_ruby"
require "sequel"
Sequel.extension :migration

LIBRARY = Sequel.migration do
  change do
    create_table(:sequel_authors) do
      primary_key :id
      String :name, null: false, unique: true
    end
    create_table(:sequel_books) do
      primary_key :id
      foreign_key :author_id, :sequel_authors
      String :title
      BigDecimal :price, size: [8, 2]
      TrueClass :in_print
      Date :published
      Time :added
      File :cover
    end
    add_column :sequel_books, :rating, Float
  end
end

def check_sequel(url)
  db = Sequel.connect(url)
  authors = db[:sequel_authors]
  books = db[:sequel_books]
  db.drop_table?(:sequel_books, :sequel_authors)

  check "a migration goes up" do
    LIBRARY.apply(db, :up)
    assert_equal %i[integer integer string decimal boolean date datetime blob float], db.schema(:sequel_books).map { _2[:type] }
  end

  check "values come back as they went in" do
    book = { author_id: authors.insert(name: "O'Brien \\ é"), title: "?; --", price: BigDecimal("9.95"), in_print: true, rating: 4.5,
             published: Date.new(1967, 1, 2), added: Time.local(2024, 5, 6, 7, 8, 9), cover: Sequel.blob("\0\xff'".b) }
    id = books.insert(book)
    assert_equal book.merge(id:), books.first(id:)
    assert_equal [["O'Brien \\ é", 1]], authors.join(:sequel_books, author_id: :id).group_and_count(:name).map(%i[name count])
    assert_equal [1, 1], [books.update(title: "Policeman"), books.update(title: "Policeman")]
  end

  check "prepared statements and bound variables" do
    assert_equal "Policeman", books.where(rating: :$rating).prepare(:first, :by_rating).call(rating: 4.5)[:title]
    assert_equal [], authors.where(name: :$name).call(:all, name: "' OR ''='")
  end

  check "transactions, savepoints and constraints" do
    db.transaction do
      authors.insert(name: "kept")
      db.transaction(savepoint: true) { authors.insert(name: "undone") && raise(Sequel::Rollback) }
    end
    assert_raises(Sequel::UniqueConstraintViolation) { db.transaction { %w[lost kept].each { authors.insert(name: _1) } } }
    assert_raises(Sequel::ForeignKeyConstraintViolation) { books.insert(author_id: 999) }
    assert_equal ["O'Brien \\ é", "kept"], authors.order(:id).select_map(:name)
  end

  check "models, from several threads" do
    author = Class.new(Sequel::Model(authors))
    ids = Array.new(6) { |n| Thread.new { author.create(name: "writer #{n}").id } }.map(&:value)
    assert_equal Array.new(6) { "writer #{_1}" }, ids.map { author[_1].name }
  end

  check "a migration goes down" do
    LIBRARY.apply(db, :down)
    assert !db.table_exists?(:sequel_authors)
  end
end
