ActiveRecord::Schema[8.1].define(version: 1) do
  create_table(:makers) { |table| table.string :name }
  create_table :products do |table|
    table.references :maker
    table.string :name
    table.decimal :price, precision: 8, scale: 2
    table.text :notes
    table.datetime :listed_at
  end
end
